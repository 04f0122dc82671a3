module probe

go 1.26

require lontra v0.0.0

// `lontra plugin build` puts the SDK there.
replace lontra => ./.lontra/sdk
