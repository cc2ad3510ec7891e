package wire

import (
	"regexp"
	"slices"

	"mcpaudit/capture"
	"mcpaudit/internal/jsonwalk"
)

// resultShape is what a client checks of a result once it has matched that to its request. Which request that is, and
// which client, is for others to say. A person or a recorder may have blanked the result out, which is no fault:
//
//	"result":{}
//	"result":{"content":"[REDACTED]"}
type resultShape struct {
	hasResultType bool
	// hasPayload says that it has a member in which a method of MCP returns its data.
	hasPayload bool
	// isOfCall says that it has a member of a tool's result, beside which one called tools is the tool's own data.
	isOfCall bool
	// structure is the kind of its structuredContent, as [jsonwalk.Walker.Kind] gives it, or 0.
	structure byte
	// ofCall and ofList are its defects as the result of tools/call, and of tools/list.
	ofCall, ofList defects
}

// defects are some of [capture.ResultDefects].
type defects struct{ capture.Flags }

// noteMember looks at a member of the result, and leaves its value unread.
func (s *resultShape) noteMember(name []byte, w *jsonwalk.Walker) {
	switch string(name) {
	case "resultType":
		s.hasResultType = true
	case "contents", "messages", "prompts", "resources", "resourceTemplates", "completion":
		s.hasPayload = true
	case "content":
		s.isOfCall = true
		s.hasPayload = s.hasPayload || w.Kind() == '['
	case "tools":
		s.hasPayload = s.hasPayload || w.Kind() == '['
	case "structuredContent":
		s.isOfCall = true
		s.hasPayload = true
		s.structure = byte(w.Kind())
	case "isError":
		if w.Kind() == 'n' {
			s.ofCall.Flags |= capture.LackingResult
		}
	case "nextCursor":
		s.ofList.noteOptional(w)
	}
}

// noteOptional looks at a member that may be left out. Many serialisers write null for that.
func (d *defects) noteOptional(w *jsonwalk.Walker) {
	if w.Kind() == 'n' {
		d.Flags |= capture.LooseResult
	}
}

// [REDACTED], <1204 bytes omitted>, ***, ...
var placeholder = regexp.MustCompile(`(?i)^(?:[\W_]*|x{3,})$|^(?:<.*>|\[[^{"]*\])$|redact|remov|omit|saniti[sz]|scrub|mask|truncat|hidden|elided|filtered|snip`)

// longestPlaceholder spares a long text the search.
const longestPlaceholder = 80

func isPlaceholder(text []byte) bool {
	return len(text) <= longestPlaceholder && placeholder.Match(text)
}

// expect reports whether the next value is of the wanted kind. Any other it reads, and notes what is wrong with it.
func (d *defects) expect(wanted byte, w *jsonwalk.Walker) bool {
	kind := byte(w.Kind())
	if kind == wanted {
		return true
	}
	text := w.Bytes()
	switch {
	case kind == 'n':
		d.Flags |= capture.LackingResult
	case kind != '"' || !isPlaceholder(text):
		d.Flags |= capture.UnfitResult
	}
	return false
}

// readList reads the member content or tools, each of whose objects goes to readItem.
func (d *defects) readList(w *jsonwalk.Walker, readItem func(*defects, *jsonwalk.Walker)) {
	if !d.expect('[', w) {
		return
	}
	for w.Array(); w.More(); {
		if d.expect('{', w) {
			readItem(d, w)
		}
	}
}

// blockTypes are those of every revision up to 2026-07-28.
var blockTypes = []string{"text", "image", "audio", "resource_link", "resource", "tool_use", "tool_result"}

// IsBlockType reports whether MCP defines this type for a part of a tool's content.
func IsBlockType(name string) bool { return slices.Contains(blockTypes, name) }

// readBlock reads a part of a tool's content:
//
//	{"type":"text","text":"3 orders"}
func (d *defects) readBlock(w *jsonwalk.Walker) {
	var hasMember, hasType, isText, hasText bool
	// In a part of another type, a member called text is ignored.
	var ofText defects
	for w.Object(); w.More(); {
		hasMember = true
		switch string(w.Name()) {
		case "type":
			hasType = true
			name := w.Bytes()
			isText = string(name) == "text"
			if !IsBlockType(string(name)) && !isPlaceholder(name) {
				d.Flags |= capture.UnfitResult
			}
		case "text":
			hasText = true
			if ofText.expect('"', w) {
				w.Skip()
			}
		case "annotations", "_meta":
			d.noteOptional(w)
			w.Skip()
		default:
			w.Skip()
		}
	}
	if hasMember && !hasType {
		d.Flags |= capture.UnfitResult
	}
	if isText {
		d.Flags |= ofText.Flags
	}
	if isText && !hasText {
		d.Flags |= capture.LackingResult
	}
}

// readTool reads an entry of a list of tools:
//
//	{"name":"lookup","description":"Look up an order","inputSchema":{"type":"object"}}
func (d *defects) readTool(w *jsonwalk.Walker) {
	var hasName, hasSchema bool
	for w.Object(); w.More(); {
		switch string(w.Name()) {
		case "name":
			hasName = true
			w.Skip()
		case "inputSchema":
			hasSchema = true
			d.readSchema(w)
		case "title", "description", "annotations", "outputSchema", "icons", "_meta":
			d.noteOptional(w)
			w.Skip()
		default:
			w.Skip()
		}
	}
	if hasName && !hasSchema {
		d.Flags |= capture.LackingResult
	}
}

// readSchema reads a tool's inputSchema, whose type must be "object". PHP writes empty properties as [].
func (d *defects) readSchema(w *jsonwalk.Walker) {
	if kind := w.Kind(); kind != '{' {
		text := w.Bytes()
		// The Go SDK takes any value there.
		if kind != '"' || !isPlaceholder(text) {
			d.Flags |= capture.LackingResult
		}
		return
	}
	isOfObject := false
	for w.Object(); w.More(); {
		switch string(w.Name()) {
		case "type":
			isOfObject = string(w.Bytes()) == "object"
		case "properties":
			if kind := w.Kind(); kind == '[' || kind == 'n' {
				d.Flags |= capture.LooseResult
			}
			w.Skip()
		case "required":
			d.noteOptional(w)
			w.Skip()
		default:
			w.Skip()
		}
	}
	if !isOfObject {
		d.Flags |= capture.LooseResult
	}
}

// flags returns the defects of the whole result, which may be one of 2026-07-28 or later.
func (s *resultShape) flags(isStateless bool) capture.Flags {
	found := s.ofList.Flags
	if s.isOfCall {
		found = s.ofCall.Flags
	}
	if isStateless && s.hasPayload && !s.hasResultType {
		found |= capture.UntypedResult
	}
	if isStateless || s.hasResultType {
		return found
	}
	// Before that revision, structuredContent must be an object. Text may be a placeholder.
	switch s.structure {
	case 0, '{', '"':
	case 'n':
		found |= capture.LooseResult
	default:
		found |= capture.BareStructure
	}
	return found
}
