package wrapper

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"mcpaudit/logs/internal/lines"
)

// The response to a search or a query holds many lines, as a list of records or as a table.

// coverage is what the responses in a file say of how much they hold.
type coverage struct {
	// matched is the number of lines that the search has found, and given the number that its responses hold.
	matched, given int
	// stopsEarly says that later pages are missing, and hasHoles that any line may be.
	stopsEarly, hasHoles bool
}

// endResponses states the lines that the responses have left out.
func (u *Unwrapper) endResponses() {
	c := u.coverage
	u.coverage = coverage{}
	if c.given >= c.matched && !c.stopsEarly {
		return
	}
	u.log.Note("The export says that it lacks some of the lines that were found. Export all pages, or raise the limit.")
	u.log.Missing()
	if c.hasHoles {
		u.log.Source.Skip("the export holds only some of the lines that were found, from any part of the log")
	}
}

// openResults opens the response to a search, whose results are records of a platform.
//
// Elasticsearch: {"took":3,"timed_out":false,"hits":{"total":{"value":1},"hits":[{"_source":{...},"sort":[1793697240100]}]}}
// Datadog:       {"data":[{"type":"log","attributes":{...}}],"meta":{...}}
// Splunk:        {"preview":false,"init_offset":0,"results":[{"_raw":"..."}]}
func openResults(u *Unwrapper, line *lines.Line) []wrapped {
	switch {
	case line.Has("hits"):
		return openHits(u, line)
	case lines.StartsWith(line.Raw("data"), "["):
		return openEach(u, line, "data", openDatadog)
	case line.Has("results"):
		return openEach(u, line, "results", openSplunk)
	}
	return nil
}

func openHits(u *Unwrapper, response *lines.Line) []wrapped {
	hits := response.Object("hits")
	all := openEach(u, hits, "hits", openElastic)
	if len(all) == 0 {
		return nil
	}
	c := &u.coverage
	c.given += len(all)
	// Before version 7 the total is a bare number.
	c.matched = max(c.matched, hits.Int("total"), hits.Object("total").Int("value"))
	for hit := range hits.Elements("hits") {
		// Without a sort, the hits are those that score best.
		c.hasHoles = c.hasHoles || !hit.Has("sort")
	}
	if response.Str("timed_out") == "true" || response.Object("_shards").Int("failed") > 0 {
		c.stopsEarly = true
		c.hasHoles = true
	}
	return all
}

// openEach opens the elements of a list, and returns nil unless all are the platform's.
func openEach(u *Unwrapper, parent *lines.Line, list string, open opener) []wrapped {
	var all []wrapped
	for result := range parent.Elements(list) {
		w, ok := open(u, lines.Parse(result.Text))
		if !ok {
			return nil
		}
		w.number = cmp.Or(w.number, result.Number)
		all = append(all, w)
	}
	return all
}

// openTables opens the response to a query, whose rows have the columns of the same platform's CSV.
//
// Azure Monitor: {"tables":[{"name":"PrimaryResult","columns":[{"name":"TimeGenerated"},{"name":"LogMessage"}],"rows":[[...]]}]}
// ES|QL:         {"is_partial":false,"columns":[{"name":"@timestamp"},{"name":"message"}],"values":[[...]]}
// Splunk:        {"fields":["_time","_raw"],"rows":[[...]]}
func openTables(u *Unwrapper, line *lines.Line) []wrapped {
	var all []wrapped
	switch {
	case line.Has("tables"):
		for table := range line.Elements("tables") {
			all = append(all, openTable(table, "columns", "rows")...)
		}
	case line.Has("values"):
		all = openTable(line, "columns", "values")
	case line.Has("rows"):
		all = openTable(line, "fields", "rows")
	}
	if len(all) > 0 && (line.Has("error") || line.Str("is_partial") == "true") {
		u.coverage.stopsEarly = true
	}
	return all
}

func openTable(table *lines.Line, columnList, rowList string) []wrapped {
	var columns []string
	for column := range table.Elements(columnList) {
		columns = append(columns, cmp.Or(column.Str("name"), lines.Scalar(column.Text)))
	}
	if !IsHeader(columns) {
		return nil
	}
	var all []wrapped
	for row := range table.Elements(rowList) {
		var values []jsontext.Value
		if row.Decode(&values) != nil || len(values) != len(columns) {
			return nil
		}
		cells := map[string]jsontext.Value{}
		for i, column := range columns {
			cells[column] = values[i]
		}
		all = append(all, openCells(cells, row.Number))
	}
	return all
}

// {"results":[[{"field":"@timestamp","value":"2026-11-03 09:14:00.100"},{"field":"@message","value":"..."}]],
// "statistics":{"recordsMatched":1.0},"status":"Complete"}
func openInsights(u *Unwrapper, line *lines.Line) []wrapped {
	if !line.Has("results") || !line.Has("status") {
		return nil
	}
	var all []wrapped
	for row := range line.Elements("results") {
		var fields []struct {
			Field string         `json:"field"`
			Value jsontext.Value `json:"value"`
		}
		if row.Decode(&fields) != nil {
			return nil
		}
		cells := map[string]jsontext.Value{}
		for _, field := range fields {
			cells[field.Field] = field.Value
		}
		if cells["@message"] != nil {
			all = append(all, openCells(cells, row.Number))
		}
	}
	var statistics struct {
		Matched float64 `json:"recordsMatched"`
	}
	// A response without statistics says nothing of what it lacks.
	_ = line.Object("statistics").Decode(&statistics)
	if len(all) > 0 && (line.Str("status") != "Complete" || int(statistics.Matched) > len(all)) {
		u.coverage.stopsEarly = true
	}
	return all
}

// openCells opens a row that is given as its columns' values.
func openCells(cells map[string]jsontext.Value, number int) wrapped {
	w := rowOf(lines.Parse(asJSON(cells)))
	w.number = number
	return w
}
