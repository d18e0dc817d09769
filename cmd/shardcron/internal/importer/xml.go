package importer

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
)

const maxXMLDepth = 64

// element is a node of an XML file. It remembers being read, so that the rest can be listed.
type element struct {
	name       string
	place      place
	attributes []xml.Attr
	content    []byte
	children   []*element
	// comments are those that stand before it.
	comments []string
	read     bool
}

// parseXML returns a node whose children are the file's top elements.
func parseXML(s source) (*element, error) {
	decoder := xml.NewDecoder(strings.NewReader(s.text))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	open := []*element{{place: place{path: s.path}, read: true}}
	var comments []string
	for {
		line, _ := decoder.InputPos()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return open[0], nil
		} else if err != nil {
			line, _ = decoder.InputPos()
			return nil, fmt.Errorf("%s:%d: not valid XML: %s; close each tag, and write &amp; for & and &lt; for <", s.path, line, xmlCause(err))
		}
		parent := open[len(open)-1]
		switch token := token.(type) {
		case xml.StartElement:
			if len(open) > maxXMLDepth {
				return nil, fmt.Errorf("%s:%d: elements are nested more than %d deep; close each tag", s.path, line, maxXMLDepth)
			}
			e := &element{name: token.Name.Local, place: place{s.path, line}, attributes: token.Attr, comments: comments}
			parent.children, open, comments = append(parent.children, e), append(open, e), nil
		case xml.EndElement:
			open, comments = open[:len(open)-1], nil
		case xml.CharData:
			parent.content = append(parent.content, token...)
		case xml.Comment:
			for line := range strings.Lines(strings.TrimSpace(string(token))) {
				comments = append(comments, strings.TrimSpace(line))
			}
		}
	}
}

// xmlCause leaves out the text after a stray & or <, which may be part of a password.
func xmlCause(err error) string {
	syntax, ok := errors.AsType[*xml.SyntaxError](err)
	switch {
	case !ok:
		return err.Error()
	case strings.Contains(syntax.Msg, "entity"):
		return "an & starts no known entity"
	case strings.Contains(syntax.Msg, "EOF"):
		return "the file ends early"
	}
	return "a tag is malformed, or closes another"
}

// all returns the children with a name.
func (e *element) all(name string) (found []*element) {
	for _, child := range e.children {
		if child.name == name {
			child.read = true
			found = append(found, child)
		}
	}
	return found
}

// text returns the trimmed text of the first child with a name, or "".
func (e *element) text(name string) string {
	for _, child := range e.children {
		if child.name == name {
			child.read = true
			return strings.TrimSpace(string(child.content))
		}
	}
	return ""
}

// skip counts everything inside as read.
func (e *element) skip() { e.read, e.children, e.attributes = true, nil, nil }

// unread calls list for each element and attribute inside that nothing has read.
func (e *element) unread(list func(at place, what string)) {
	for _, a := range e.attributes {
		if a.Name.Space == "" && a.Name.Local != "xmlns" && a.Name.Local != "version" {
			list(e.place, fmt.Sprintf("the attribute %s of <%s>", shownKey(a.Name.Local), shownKey(e.name)))
		}
	}
	for _, child := range e.children {
		if child.read {
			child.unread(list)
		} else {
			list(child.place, fmt.Sprintf("<%s> in <%s>", shownKey(child.name), shownKey(e.name)))
		}
	}
}
