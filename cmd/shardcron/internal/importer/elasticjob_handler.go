package importer

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/sdk"
)

const (
	commandKey = "props.script.command.line"
	addressKey = "props.http.uri"
	// noTimeout stands in for Java's timeout of zero.
	noTimeout = 365 * 24 * time.Hour
)

func (j *elasticJob) convertHandler() {
	class, _ := j.word("elasticJobClass")
	jobType, at := j.word("elasticJobType")
	// The registry does not store the type.
	if class == "" && jobType == "" && j.settings[commandKey].text != "" {
		jobType = "SCRIPT"
	} else if class == "" && jobType == "" && j.settings[addressKey].text != "" {
		jobType = "HTTP"
	}
	switch {
	case class != "" && jobType != "":
		j.failf(at, "remove one of them", "%s has both elasticJobClass and elasticJobType, which ElasticJob refuses too", j.d.Name)
	case strings.EqualFold(jobType, "SCRIPT"):
		j.convertScript()
	case strings.EqualFold(jobType, "HTTP"):
		j.convertHTTP()
	default:
		was := "Java code"
		if name := cmp.Or(class, jobType); name != "" {
			was = shownKey(name)
		}
		if j.flag("props.streaming.process") {
			was += ", which is an sdk.Dataflow with Streaming here"
		}
		j.d.notef(needsCode, j.d.place, "it ran %s.", was)
	}
}

// required reports whether the job has a setting, which it must.
func (j *elasticJob) required(name string) bool {
	if strings.TrimSpace(j.settings[name].text) == "" {
		j.failf(j.d.place, "add it under exactly that key", "%s has no %s, so it fails in ElasticJob too", j.d.Name, name)
		return false
	}
	return true
}

// commandWord is a run of plain and quoted text. Only spaces split, and a
// backslash escapes nothing.
var (
	commandWord = regexp.MustCompile(`(?:[^ "']|"[^"]*"|'[^']*')+`)
	shellSyntax = regexp.MustCompile(`^(?:\d?[<>]|[|&;])|\$\w`)
)

// convertScript gives the program the very arguments that Commons Exec gave it.
func (j *elasticJob) convertScript() {
	if !j.required(commandKey) {
		return
	}
	line, at := j.text(commandKey)
	if strings.Trim(commandWord.ReplaceAllString(line, ""), " ") != "" {
		j.failf(at, "close it", "%s: a quote in script.command.line is not closed, which ElasticJob refuses too", j.d.Name)
	}
	command, requoted := commandWord.FindAllString(line, -1), false
	for i, word := range command {
		word = quoted.ReplaceAllStringFunc(word, unquote)
		if command[i] = word; i > 0 {
			command[i] = requote(word)
			requoted = requoted || strings.ContainsAny(command[i], `"'`)
		}
	}
	if requoted {
		j.d.notef(toCheck, at, "ElasticJob passed an argument that has a space or a quote inside literal quotes, and so does this command.")
	}
	if slices.ContainsFunc(command, shellSyntax.MatchString) {
		j.d.notef(toCheck, at, "no shell reads the command, as in ElasticJob, so its redirects, pipes or variables are plain arguments. Use shell if they are meant.")
	}
	j.notef(toCheck, place{}, "Scripts run in the folder of the jobs file, and ran in the JVM's. Set script.dir where a relative path matters.")
	j.notef(differs, place{}, "A process that a script leaves in the background is killed when the script ends.")
	j.d.script = &sdk.Script{Command: command, ElasticJobContext: true}
}

// requote does what Commons Exec does to each argument, although no shell follows
// to take the quotes off again.
func requote(argument string) string {
	argument = strings.Trim(strings.TrimSpace(argument), `"'`)
	switch {
	case strings.Contains(argument, `"`):
		return "'" + argument + "'"
	case strings.ContainsAny(argument, "' "):
		return `"` + argument + `"`
	}
	return argument
}

func (j *elasticJob) convertHTTP() {
	if !j.required(addressKey) || !j.required("props.http.method") {
		return
	}
	method, _ := j.word("props.http.method")
	h := &sdk.HTTP{Method: strings.ToUpper(method), URL: strings.TrimSpace(j.template(addressKey))}
	if slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodDelete}, h.Method) {
		h.Body = j.template("props.http.data")
	} else if s, ok := j.take("props.http.data"); ok {
		j.d.notef(lost, s.place, "http.data, which ElasticJob sent only with POST, PUT or DELETE.")
	}
	contentType := strings.TrimSpace(j.template("props.http.content.type"))
	if contentType == "" && h.Body != "" && h.Method != http.MethodPut {
		contentType = "application/x-www-form-urlencoded" // Java's default, even for JSON
	}
	if contentType != "" {
		h.Headers = map[string]string{"Content-Type": contentType}
	}
	h.ConnectTimeout = j.timeout("props.http.connect.timeout.milliseconds", 3000)
	h.Timeout = min(h.ConnectTimeout+j.timeout("props.http.read.timeout.milliseconds", 5000), noTimeout)
	j.notef(differs, place{}, "An HTTP job fails on any status but 2xx. ElasticJob followed redirects, and only logged a status of 400 or more.")
	j.notef(differs, place{}, "http.timeout is the connect and read timeouts together, and bounds the whole exchange. Raise it for an endpoint that answers bit by bit.")
	j.d.http = h
}

// template takes a setting in which a jobs file reads ${NAME} from the environment.
func (j *elasticJob) template(name string) string {
	s, _ := j.take(name)
	if j.values == nil {
		return field.EscapeVariables(s.text)
	}
	text, _ := j.values.template(s.property)
	return text
}

func (j *elasticJob) timeout(name string, fallback int) time.Duration {
	milliseconds, _ := j.number(name, fallback)
	return cmp.Or(time.Duration(milliseconds)*time.Millisecond, noTimeout)
}
