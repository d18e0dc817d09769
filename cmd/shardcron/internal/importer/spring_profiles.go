package importer

import (
	"go/build/constraint"
	"regexp"
	"slices"
	"strings"
)

// list returns a setting that is written as a list or with commas, and where.
func (d document) list(key string) (items []string, at place) {
	depth := strings.Count(key, ".") + 1
	for _, p := range d {
		if len(p.path) < depth || !strings.EqualFold(p.path[0], "spring") || relaxed(strings.Join(p.path[:depth], ".")) != relaxed(key) {
			continue
		}
		if rest := p.path[depth:]; len(rest) == 0 || len(rest) == 1 && strings.Trim(rest[0], "0123456789") == "" {
			items, at = append(items, p.text), p.place
		}
	}
	return items, at
}

// condition returns the profile expressions of which one must hold for the document to count.
func (d document) condition() ([]string, place) {
	if items, at := d.list("spring.config.activate.on-profile"); items != nil {
		return items, at
	}
	return d.list("spring.profiles") // Spring Boot's key before 2.4
}

// activeDocuments returns those that Spring would have used, in order.
func (c *conversion) activeDocuments(documents []document) (active []document) {
	always := slices.DeleteFunc(slices.Clone(documents), func(d document) bool {
		expressions, _ := d.condition()
		return expressions != nil
	})
	profiles, known := c.activeProfiles(always)
	for _, d := range documents {
		expressions, at := d.condition()
		switch name := strings.Join(expressions, ", "); {
		case expressions == nil:
		case !known:
			c.failf(at, "name the active ones with --profile, or --profile default for none", "this part counts only under the profile %.100q, and the files do not say which are active", name)
			return nil
		case !c.holds(at, expressions, profiles):
			c.notef(lost, at, "the part for the profile %.100q, which is not active. --profile chooses others.", name)
			continue
		}
		if imports, at := d.list("spring.config.import"); imports != nil {
			c.notef(toCheck, at, "spring.config.import is not followed. Name those files too, if they hold jobs.")
		}
		active = append(active, d)
	}
	for _, profile := range profiles {
		given := func(s source) bool { return strings.HasSuffix(stem(s.path), "-"+profile) }
		if known && profile != "default" && len(always) == len(documents) && !slices.ContainsFunc(c.sources, given) {
			c.notef(toCheck, place{}, "The profile %.100q is active. If it has a file of its own, name that too, after the main one.", profile)
		}
	}
	return active
}

// activeProfiles also reports whether the flag or the files said which they are.
func (c *conversion) activeProfiles(always []document) (profiles []string, known bool) {
	values := newPlaceholders(c, always)
	last := func(key string) (names []string) {
		for _, d := range always {
			if items, at := d.list(key); items != nil {
				text := values.expand(property{text: strings.Join(items, ","), place: at})
				names = strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
			}
		}
		return names
	}
	if profiles = c.Profiles; len(profiles) == 0 {
		profiles = last("spring.profiles.active")
	}
	// Maven fills in @name@ when it builds.
	if len(profiles) == 0 || strings.ContainsAny(strings.Join(profiles, ""), "@"+variableMark) {
		return nil, false
	}
	profiles = slices.Concat(profiles, last("spring.profiles.include"))
	for i := 0; i < len(profiles); i++ {
		for _, member := range last("spring.profiles.group." + profiles[i]) {
			if !slices.Contains(profiles, member) {
				profiles = append(profiles, member)
			}
		}
	}
	return profiles, true
}

var (
	profileName      = regexp.MustCompile(`[^\s!&|(),]+`)
	profileOperators = strings.NewReplacer("&", "&&", "|", "||", ",", "||")
)

// holds evaluates expressions such as "prod & !eu". But for the operators'
// spelling they are Go's build constraints.
func (c *conversion) holds(at place, expressions, profiles []string) bool {
	truths := profileName.ReplaceAllStringFunc(strings.Join(expressions, ","), func(name string) string {
		if slices.Contains(profiles, name) {
			return "on"
		}
		return "off"
	})
	expression, err := constraint.Parse("//go:build " + profileOperators.Replace(truths))
	if err != nil {
		c.failf(at, "write profiles' names, joined by !, & or |", "this is not a profile expression")
		return false
	}
	return expression.Eval(func(truth string) bool { return truth == "on" })
}
