// Keeps the rows whose integer `column` is at least `least`.
package main

import "lontra"

type AtLeast struct {
	Column string
	Least  int64
}

func (p *AtLeast) PlanFilter(plan *lontra.Plan) error {
	plan.Read(p.Column)
	return nil
}

func (p *AtLeast) Keep(row *lontra.Row) (bool, error) {
	return !row.IsNull(p.Column) && row.Int(p.Column) >= p.Least, nil
}

func init() { lontra.ExportFilter(&AtLeast{}) }

func main() {}
