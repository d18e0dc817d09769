package importer

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// maxBytes bounds the sources together, and the jobs file as its loader does.
	maxBytes = 16 << 20
	// maxJobs is more than fit into a jobs file.
	maxJobs   = 100_000
	stdinName = "stdin"
)

// source is one file's text, in UTF-8 and with \n for line ends.
type source struct{ path, text string }

func readSources(paths []string, o Options) ([]source, error) {
	if _, err := htmlindex.Get(cmp.Or(o.Encoding, "utf-8")); err != nil {
		return nil, fmt.Errorf("--encoding: %.40q is not a known encoding; use one such as gbk, big5, shift_jis or latin1", o.Encoding)
	}
	var sources []source
	room := maxBytes
	for _, path := range paths {
		raw, err := readAtMost(path, o.Stdin, room+1)
		if err != nil {
			return nil, err
		}
		if path == "-" {
			path = stdinName
		}
		if room -= len(raw); room < 0 {
			return nil, fmt.Errorf("%s: the input is larger than %d MiB; split it, and import each part as an app of its own", path, maxBytes>>20)
		}
		text, err := decode(path, raw, o.Encoding)
		if err != nil {
			return nil, err
		}
		sources = append(sources, source{path, text})
	}
	return sources, nil
}

func readAtMost(path string, stdin io.Reader, limit int) ([]byte, error) {
	if path == "-" {
		return io.ReadAll(io.LimitReader(stdin, int64(limit)))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, int64(limit)))
}

// xmlEncoding matches only in a file whose characters are bytes, so that
// file is not in UTF-16, whatever it says.
var xmlEncoding = regexp.MustCompile(`^\s*<\?xml\s[^>]*encoding\s*=\s*["']([\w.:-]{1,40})`)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// decode goes by a byte-order mark, or else by label, or else by an XML declaration.
func decode(path string, raw []byte, label string) (string, error) {
	if declared := xmlEncoding.FindSubmatch(raw); label == "" && declared != nil && !strings.EqualFold(string(declared[1]), "utf-16") {
		label = string(declared[1])
	}
	const remedy = "save it as UTF-8, or name its encoding with --encoding, such as gbk, latin1 or utf-16le"
	label = cmp.Or(label, "UTF-8")
	encoding, err := htmlindex.Get(label)
	if err != nil {
		return "", fmt.Errorf("%s:1: %s is not a known encoding; %s", path, label, remedy)
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(encoding.NewDecoder()), raw)
	if err != nil {
		return "", fmt.Errorf("%s: %w; %s", path, err, remedy)
	}
	text := lineEnds.Replace(string(decoded))
	// Decoders put U+FFFD for what they cannot read.
	if bad := strings.IndexAny(text, "\x00\uFFFD"); bad >= 0 {
		return "", fmt.Errorf("%s:%d: this is not %s text; %s", path, 1+strings.Count(text[:bad], "\n"), label, remedy)
	}
	return text, nil
}
