package importer

import (
	"regexp"
	"strings"

	"github.com/shardcron/shardcron/internal/field"
)

const (
	maxPlaceholderDepth = 32
	// variableMark stands for the ${ of a placeholder that nothing fills, to tell
	// it from plain text. Unicode keeps the character for such use.
	variableMark = "\uFDD0"
)

// placeholders fills in ${name} and ${name:default} as Spring does. It never reads
// this process's environment, which is not the service's.
type placeholders struct {
	*conversion
	properties map[string]string
	// room is how many more bytes may be read, as placeholders can multiply a small file.
	room int
}

func newPlaceholders(c *conversion, documents []document) *placeholders {
	p := &placeholders{c, map[string]string{}, 4 * maxBytes}
	for _, d := range documents {
		for _, setting := range d {
			p.properties[relaxed(setting.key())] = setting.text
		}
	}
	return p
}

var (
	unfilled     = regexp.MustCompile(variableMark + `([^}]*)\}`)
	variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
)

// value returns a property's text, and reports whether every placeholder was filled.
func (p *placeholders) value(of property) (string, bool) {
	text := p.expand(of)
	if open := unfilled.FindStringSubmatch(text); open != nil {
		p.askFor(of, open[1])
		return "", false
	}
	return text, true
}

// template is value for the settings in which an agent reads ${NAME} from its
// environment. It leaves those for the agent, so that secrets stay out of the file.
func (p *placeholders) template(of property) (string, bool) {
	text := p.expand(of)
	for _, open := range unfilled.FindAllStringSubmatch(text, -1) {
		if !variableName.MatchString(open[1]) {
			p.askFor(of, open[1])
			return "", false
		}
		p.notef(toCheck, of.place, "Set %.100s in the environment of the agent, and of shardcron validate.", open[1])
	}
	return strings.ReplaceAll(field.EscapeVariables(text), variableMark, "${"), true
}

func (p *placeholders) askFor(of property, name string) {
	name = shownKey(name)
	p.failf(of.place, "give it with --set "+name+"=VALUE, or name the file that has it too", "%s: ${%s} has no value in the files", shownKey(of.key()), name)
}

func (p *placeholders) expand(of property) string {
	if !strings.Contains(of.text, "${") || p.room < 0 {
		return of.text
	}
	text := p.fill(of.place, of.text, 0)
	if p.room < 0 {
		p.failf(of.place, "give the value with --set", "the placeholders refer to themselves, nest more than %d deep or expand to more than %d MiB", maxPlaceholderDepth, 4*maxBytes>>20)
		return ""
	}
	return text
}

func (p *placeholders) fill(at place, text string, depth int) string {
	const costOfACall = 64
	if p.room -= len(text) + costOfACall; depth > maxPlaceholderDepth {
		p.room = -1
	}
	var filled strings.Builder
	for p.room >= 0 {
		before, rest, found := strings.Cut(text, "${")
		name, fallback, after, closed := cutPlaceholder(rest)
		if !found || !closed {
			return filled.String() + text
		}
		text = after
		if plain, escaped := strings.CutSuffix(before, `\`); escaped {
			filled.WriteString(plain + "${" + rest[:len(rest)-len(after)])
			continue
		}
		filled.WriteString(before)
		name = p.fill(at, name, depth+1)
		if value, ok := p.Values[name]; ok {
			p.room -= len(value)
			filled.WriteString(value)
		} else if value, ok := p.properties[relaxed(name)]; ok {
			filled.WriteString(p.fill(at, value, depth+1))
		} else if fallback != nil {
			p.notef(toCheck, at, "${%s} took its default. If the service had another value, give it with --set %[1]s=VALUE.", shownKey(name))
			filled.WriteString(p.fill(at, *fallback, depth+1))
		} else {
			filled.WriteString(variableMark + name + "}")
		}
	}
	return ""
}

// cutPlaceholder splits the text after a ${ at the brace that closes it.
func cutPlaceholder(text string) (name string, fallback *string, after string, closed bool) {
	depth, colon := 0, -1
	for i := range len(text) {
		switch {
		case text[i] == '{':
			depth++
		case text[i] == '}' && depth > 0:
			depth--
		case text[i] == ':' && depth == 0 && colon < 0:
			colon = i
		case text[i] == '}' && colon < 0:
			return text[:i], nil, text[i+1:], true
		case text[i] == '}':
			return text[:colon], new(text[colon+1 : i]), text[i+1:], true
		}
	}
	return "", nil, "", false
}
