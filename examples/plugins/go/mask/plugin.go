// Stars all but the last 4 characters of `column`.
package main

import (
	"strings"
	"unicode/utf8"

	"lontra"
)

type Mask struct{ Column string }

func (p *Mask) PlanCompute(plan *lontra.Plan) error {
	plan.Read(p.Column)
	plan.Write(p.Column, lontra.Text)
	return nil
}

func (p *Mask) Compute(row *lontra.Row, out *lontra.Output) error {
	if row.IsNull(p.Column) {
		out.Set(p.Column, nil)
		return nil
	}
	text := row.Text(p.Column)
	cut := len(text)
	for range 4 {
		_, size := utf8.DecodeLastRuneInString(text[:cut])
		cut -= size
	}
	out.Set(p.Column, strings.Repeat("*", utf8.RuneCountInString(text[:cut]))+text[cut:])
	return nil
}

func init() { lontra.ExportCompute(&Mask{}) }

func main() {}
