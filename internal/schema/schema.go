// Package schema holds mcpaudit's JSON Schemas, and checks documents against them.
//
// Only the embedded draft-07 schemas are ever loaded. They have no remote $ref,
// which gojsonschema would fetch, and a document's own $schema is not looked at.
package schema

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/xeipuuv/gojsonschema"
)

// The names of the schemas.
const (
	Event   = "event"
	Mapping = "mapping"
	Report  = "report"
)

// Names lists the schemas.
var Names = []string{Event, Mapping, Report}

//go:embed *.schema.json
var files embed.FS

// Text returns a schema, or nil if there is none of that name.
func Text(name string) []byte {
	text, _ := files.ReadFile(name + ".schema.json")
	return text
}

var compiled sync.Map

func load(name string) *gojsonschema.Schema {
	if s, ok := compiled.Load(name); ok {
		return s.(*gojsonschema.Schema)
	}
	s, err := gojsonschema.NewSchema(gojsonschema.NewBytesLoader(Text(name)))
	if err != nil {
		panic(fmt.Sprintf("schema: the embedded %s schema is invalid: %v", name, err))
	}
	compiled.Store(name, s)
	return s
}

// Problem is one way in which a document breaks its schema. It quotes no value.
type Problem struct {
	Line int
	// Field is a path such as events.2.when, or "" for the document as a whole.
	Field, Message string
}

func (p Problem) String() string {
	if p.Field == "" {
		return fmt.Sprintf("line %d: %s", p.Line, p.Message)
	}
	return fmt.Sprintf("line %d: %s: %s", p.Line, p.Field, p.Message)
}

// Check returns the problems of a JSON document, in the order of its lines.
func Check(name string, document []byte) []Problem {
	// Loggers do repeat names. In a file that a person wrote, one of the two is a slip.
	if problem, ok := syntax(document, name != Mapping); !ok {
		return []Problem{problem}
	}
	result, err := load(name).Validate(gojsonschema.NewBytesLoader(document))
	if err != nil {
		return []Problem{{Line: 1, Message: "invalid JSON"}}
	}
	var problems []Problem
	for _, e := range result.Errors() {
		// These only say that one of the errors beside them occurred.
		if e.Type() == "number_all_of" || e.Type() == "condition_then" {
			continue
		}
		field := strings.TrimPrefix(strings.TrimPrefix(e.Context().String(), gojsonschema.STRING_CONTEXT_ROOT), ".")
		p := Problem{Field: field, Message: strings.TrimPrefix(e.Description(), field+" ")}
		switch property, _ := e.Details()["property"].(string); e.Type() {
		case "required":
			p.Field, p.Message = join(field, property), "is required"
		case "additional_property_not_allowed":
			p.Field, p.Message = join(field, property), "is not a known field"
		}
		problems = append(problems, p)
	}
	locate(document, problems)
	slices.SortFunc(problems, func(a, b Problem) int {
		return cmp.Or(a.Line-b.Line, cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message))
	})
	return problems
}

func join(parent, name string) string { return strings.TrimPrefix(parent+"."+name, ".") }

func decoder(document []byte, repeats bool) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(document), jsontext.AllowDuplicateNames(repeats), jsontext.AllowInvalidUTF8(true))
}

// syntax reports whether document is one JSON value, and if not, where it goes wrong.
func syntax(document []byte, repeats bool) (p Problem, ok bool) {
	dec := decoder(document, repeats)
	_, err := dec.ReadValue()
	if err == nil {
		_, err = dec.ReadToken()
		if errors.Is(err, io.EOF) {
			return p, true
		}
	}
	offset := dec.InputOffset()
	p.Message = "invalid JSON"
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset = e.ByteOffset
		if errors.Is(err, jsontext.ErrDuplicateName) {
			p.Field = fieldAt(e.JSONPointer)
			p.Message = "is given twice"
		}
	}
	p.Line = 1 + bytes.Count(document[:min(int(offset), len(document))], []byte("\n"))
	return p, false
}

func fieldAt(pointer jsontext.Pointer) string {
	return strings.Join(slices.Collect(pointer.Tokens()), ".")
}

// locate gives each problem the line of its field or, if that is missing, of the field's parent.
func locate(document []byte, problems []Problem) {
	if len(problems) == 0 {
		return
	}
	parent := func(field string) string { return field[:max(0, strings.LastIndexByte(field, '.'))] }
	lines := map[string]int{}
	for _, p := range problems {
		lines[p.Field] = 0
		lines[parent(p.Field)] = 0
	}
	dec := decoder(document, true)
	line := 1
	var counted int64
	for _, err := dec.ReadToken(); err == nil; _, err = dec.ReadToken() {
		line += bytes.Count(document[counted:dec.InputOffset()], []byte("\n"))
		counted = dec.InputOffset()
		// No schema of ours reaches deeper, and a path costs its length to build.
		if dec.StackDepth() > 16 {
			continue
		}
		field := fieldAt(dec.StackPointer())
		if first, wanted := lines[field]; wanted && first == 0 {
			lines[field] = line
		}
	}
	for i := range problems {
		p := &problems[i]
		p.Line = cmp.Or(lines[p.Field], lines[parent(p.Field)], 1)
	}
}
