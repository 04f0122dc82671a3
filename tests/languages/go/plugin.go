// Sets the column `out` in the way that its config names.
package main

import (
	"crypto/sha256"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata"

	"lontra"
)

type Probe struct {
	Type, Value string
	Reads       []string

	kept, copied string
	garbage      []byte
}

var types = map[string]lontra.Type{
	"text": lontra.Text, "bigint unsigned": lontra.BigIntUnsigned, "double": lontra.Double, "date": lontra.Date,
	"timestamp(2)": {Kind: lontra.TypeTimestamp, Scale: 2},
}

func (p *Probe) PlanCompute(plan *lontra.Plan) error {
	plan.Read(p.Reads...)
	plan.Write("out", types[p.Type])
	return nil
}

func (p *Probe) Compute(row *lontra.Row, out *lontra.Output) error {
	if p.Value != "nothing" {
		out.Set("out", p.value(row))
	}
	return nil
}

func (p *Probe) value(row *lontra.Row) any {
	switch p.Value {
	case "big":
		return row.Int("big") + 2
	case "tokyo":
		at, _ := row.Time("at")
		tokyo, _ := time.LoadLocation("Asia/Tokyo")
		return at.In(tokyo)
	case "zero":
		_, exists := row.Time("zero")
		return exists
	case "packages":
		return regexp.MustCompile("[0-9]").ReplaceAllString(fmt.Sprintf("%.4x", sha256.Sum256(row.Bytes("fee"))), "")
	case "goroutine":
		answer := make(chan int)
		go func() { answer <- 42 }()
		return <-answer
	case "garbage":
		for range 1 << 10 {
			p.garbage = make([]byte, 1<<20)
		}
		return len(p.garbage)
	case "kept":
		if p.kept == "" {
			p.kept, p.copied = row.Text("name"), strings.Clone(row.Text("name"))
		}
		return p.kept == p.copied && row.Plan.Table.Columns[0].Name == "name"
	case "negative":
		return -1
	case "nan":
		return math.NaN()
	case "null":
		return row.Text("none")
	case "undeclared":
		return row.Value("id")
	default:
		return p.Reads[len(p.Value)]
	}
}

func init() { lontra.ExportCompute(&Probe{}) }

func main() {}
