module lontra

go 1.26
