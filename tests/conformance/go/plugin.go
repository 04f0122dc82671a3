// The plugin of the conformance suite. Its README gives the behaviour.
package main

import (
	"cmp"
	"fmt"
	"strings"

	"lontra"
)

var log = lontra.TableName{Database: "c", Table: "log"}

type Conformance struct {
	Least        int64
	Prefix, Fail string

	changes, found *lontra.Counter
}

func (c *Conformance) failIfAsked(place string) error {
	if c.Fail == place {
		return fmt.Errorf("asked to fail in %s", place)
	}
	return nil
}

func (c *Conformance) Setup() error {
	c.changes, c.found = lontra.NewCounter("changes"), lontra.NewCounter("found")
	return c.failIfAsked("setup")
}

// only leaves any other table alone.
func only(plan *lontra.Plan, table string) bool {
	if plan.Table.Name.Table != table {
		plan.Ignore()
	}
	return plan.Table.Name.Table == table
}

func (c *Conformance) PlanFilter(plan *lontra.Plan) error {
	if !only(plan, "members") {
		return nil
	}
	plan.Read("age")
	return c.failIfAsked("plan")
}

func (c *Conformance) Keep(row *lontra.Row) (bool, error) {
	return !row.IsNull("age") && row.Int("age") >= c.Least, nil
}

func (c *Conformance) PlanCompute(plan *lontra.Plan) error {
	if plan.Table.Name.Table == "members" {
		plan.Read("id", "name")
		plan.Write("label", lontra.Text)
	} else if only(plan, "types") {
		for _, column := range plan.Table.Columns[1:] {
			plan.Read(column.Name)
			plan.Write("copy_"+column.Name, column.Type)
		}
		for _, name := range []string{"half", "text_bytes", "blob_sum"} {
			plan.Write(name, lontra.BigInt)
		}
	}
	return nil
}

func (c *Conformance) Compute(row *lontra.Row, out *lontra.Output) error {
	derive := func(to, from string, value func() any) {
		if row.IsNull(from) {
			out.Set(to, nil)
		} else {
			out.Set(to, value())
		}
	}
	if row.Plan.Table.Name.Table == "members" {
		derive("label", "name", func() any { return c.Prefix + row.Text("name") })
		if row.Int("id") == 40 {
			return c.failIfAsked("row")
		}
		return nil
	}
	for _, column := range row.Plan.Table.Columns[1:] {
		out.Set("copy_"+column.Name, row.Value(column.Name))
	}
	derive("half", "u64", func() any { return row.Uint("u64") / 2 })
	derive("text_bytes", "text", func() any { return len(row.Text("text")) })
	derive("blob_sum", "blob", func() any {
		sum := 0
		for _, b := range row.Bytes("blob") {
			sum += int(b)
		}
		return sum
	})
	return nil
}

func (c *Conformance) PlanProcess(plan *lontra.Plan) error {
	if only(plan, "orders") {
		plan.Read("id", "country", "note")
		plan.Write("state", lontra.Text)
		plan.WriteTo(log, "order_id", lontra.BigInt)
		plan.WriteTo(log, "what", lontra.Text)
		plan.WriteTo(log, "note", lontra.Text)
		plan.EveryChange, plan.PartialImages = true, true
	}
	return nil
}

func (c *Conformance) Process(change *lontra.Change) (bool, error) {
	switch change.Kind {
	case lontra.Insert:
		countries, err := lontra.Lookup("country", change.Row.Value("country"))
		if err != nil {
			return false, err
		}
		c.found.Add(uint64(len(countries)))
		var state any
		for _, country := range countries {
			state = country.Value("name")
		}
		change.Emit(lontra.Insert).After.Set("state", state)
	case lontra.Delete:
		change.Emit(lontra.Update).After.Set("state", "deleted")
	}
	entry := change.EmitTo(log, lontra.Insert).After
	entry.Set("order_id", change.Row.Int("id"))
	entry.Set("what", describe(change))
	if change.Row.Has("note") {
		entry.Set("note", change.Row.Value("note"))
	}
	c.changes.Add(1)
	return change.Kind == lontra.Update, nil
}

func describe(change *lontra.Change) string {
	var changed []string
	for _, column := range change.Plan.Table.Columns {
		if change.Changed(column.Name) {
			changed = append(changed, column.Name)
		}
	}
	in, time := change.Transaction(), "-"
	if !in.CommitTime.IsZero() {
		time = fmt.Sprint(in.CommitTime.UnixMicro())
	}
	position, gtid := cmp.Or(in.Position, "-"), cmp.Or(in.GTID, "-")
	return fmt.Sprintf("%s %s %s %s %s %s", change.Kind, in.Origin, position, gtid, time, strings.Join(changed, ","))
}

func (c *Conformance) PlanFiles(plan *lontra.Plan) error {
	if only(plan, "members") {
		plan.Read("id", "photo")
	}
	return nil
}

func (c *Conformance) Files(row *lontra.Row) ([]string, error) {
	if row.IsNull("photo") {
		return nil, nil
	}
	paths := []string{"img/" + row.Text("photo")}
	if row.Int("id")%2 == 0 {
		paths = append(paths, "thumb/"+row.Text("photo"))
	}
	return paths, nil
}

func (c *Conformance) Groups(table *lontra.Table) ([][]string, error) {
	if table.Name.Table != "members" {
		return nil, nil
	}
	return [][]string{{"name", "age"}}, nil
}

func (c *Conformance) View(table *lontra.Table) (*lontra.Projection, error) {
	if table.Name.Table != "members" {
		return nil, nil
	}
	people := &lontra.Projection{Target: lontra.TableName{Database: table.Target.Database, Table: "people"}}
	for _, column := range table.Columns {
		if column.Name == "name" {
			people.Columns = append(people.Columns, lontra.Passed{Column: "name", Name: "full_name"})
		} else if column.Name != "secret" {
			people.Columns = append(people.Columns, lontra.Passed{Column: column.Name})
		}
	}
	return people, nil
}

func init() {
	plugin := &Conformance{}
	lontra.ExportFilter(plugin)
	lontra.ExportCompute(plugin)
	lontra.ExportProcessor(plugin)
	lontra.ExportFileResolver(plugin)
	lontra.ExportFieldGroups(plugin)
	lontra.ExportView(plugin)
}

func main() {}
