package main

import "lontra"

// Adults is decoded from the plugin's config.
type Adults struct{ Least int64 }

func (a *Adults) PlanFilter(plan *lontra.Plan) error {
	plan.Read("age")
	return nil
}

func (a *Adults) Keep(row *lontra.Row) (bool, error) {
	return !row.IsNull("age") && row.Int("age") >= a.Least, nil
}

func init() { lontra.ExportFilter(&Adults{}) }

func main() {}
