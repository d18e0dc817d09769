package importer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/importer"
	"github.com/shardcron/shardcron/sdk"
)

// secret stands in the samples wherever a password could.
const secret = "hunter2"

type format func([]string, importer.Options) (importer.Result, error)

var shanghai = importer.Options{Zone: "Asia/Shanghai"}

func sample(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func save(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// imported is an import, with its jobs file as the SDK reads it.
type imported struct {
	importer.Result
	sdk.Config
	t *testing.T
}

func load(t *testing.T, read format, o importer.Options, paths ...string) imported {
	t.Helper()
	result, err := read(paths, o)
	if err != nil {
		t.Fatal(err)
	}
	cfg, err := sdk.LoadConfig(save(t, "jobs.yaml", string(result.YAML)))
	if err != nil {
		t.Fatalf("%v\n%s", err, result.YAML)
	}
	if strings.Contains(result.Report, secret) {
		t.Errorf("the report has a secret:\n%s", result.Report)
	}
	return imported{result, cfg, t}
}

// wantJobs compares with a jobs file that is written by hand.
func (got imported) wantJobs(yaml string) {
	got.t.Helper()
	want, err := sdk.LoadConfig(save(got.t, "want.yaml", yaml))
	if err != nil {
		got.t.Fatal(err)
	}
	if !reflect.DeepEqual(settings(got.Config), settings(want)) {
		got.t.Errorf("got\n%s\nwant the settings of\n%s", got.YAML, yaml)
	}
}

// settings leaves out the folder that a script's file was in.
func settings(cfg sdk.Config) sdk.Config {
	handlers := map[string]sdk.Handler{}
	for name, h := range cfg.Handlers {
		if s, ok := h.(sdk.Script); ok {
			h = sdk.Script{Shell: s.Shell, Command: s.Command, Dir: s.Dir, Env: s.Env, ElasticJobContext: s.ElasticJobContext}
		}
		handlers[name] = h
	}
	cfg.Handlers = handlers
	return cfg
}

func (got imported) wantNotes(notes ...string) {
	got.t.Helper()
	for _, note := range notes {
		if !strings.Contains(got.Report, note) {
			got.t.Errorf("want %q in:\n%s", note, got.Report)
		}
	}
}

func refused(t *testing.T, read format, o importer.Options, path, says string) {
	t.Helper()
	_, err := read([]string{path}, o)
	if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), secret) {
		t.Errorf("want %q and no secret, got: %v", says, err)
	}
}

func encode(t *testing.T, e encoding.Encoding, text string) string {
	t.Helper()
	encoded, err := e.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestFilesReadTheSameHoweverTheyWereSaved(t *testing.T) {
	t.Setenv("NOTIFY_KEY", "k")
	t.Setenv("HOME", "/home/ops")
	for name, read := range map[string]format{
		"application.yml": importer.ElasticJob, "application.properties": importer.ElasticJob, "registry.yaml": importer.ElasticJob,
		"crontab": importer.Crontab, "quartz_data.xml": importer.Quartz,
	} {
		text := sample(t, name)
		want := load(t, read, shanghai, save(t, name, text))
		gb := importer.Options{Zone: shanghai.Zone, Encoding: "gb18030"}
		if strings.HasSuffix(name, ".xml") {
			gb = shanghai
		}
		for form, c := range map[string]struct {
			text string
			o    importer.Options
		}{
			"CRLF":         {strings.ReplaceAll(text, "\n", "\r\n"), shanghai},
			"CR":           {strings.ReplaceAll(text, "\n", "\r"), shanghai},
			"BOM":          {"\uFEFF" + text, shanghai},
			"no last line": {strings.TrimSpace(text), shanghai},
			"UTF-16LE":     {encode(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), strings.Replace(text, "UTF-8", "UTF-16", 1)), shanghai},
			"UTF-16BE":     {encode(t, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), text), shanghai},
			"GB18030":      {encode(t, simplifiedchinese.GB18030, strings.Replace(text, "UTF-8", "GB18030", 1)), gb},
		} {
			t.Run(name+"/"+form, func(t *testing.T) {
				load(t, read, c.o, save(t, name, c.text)).wantJobs(string(want.YAML))
			})
		}
		refused(t, read, shanghai, save(t, name, encode(t, simplifiedchinese.GB18030, text)), "--encoding")
		refused(t, read, shanghai, save(t, name, strings.Repeat("\n", 16<<20+1)), "larger than 16 MiB")
	}
}

func TestAnyTextReachesTheJobsFileUnchanged(t *testing.T) {
	dir := t.TempDir()
	piece := rapid.SampledFrom([]string{"a", "中", " ", "\t", "\n", "\r", "#", ": ", "- ", "'", `"`, `\`, "$", "${A}", "~", "null", "no", "007", "<<", "\u2028", "\u0085", "\x1b", "---", "|"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(piece, 1, 6).Draw(t, "text"), "")
		source := fmt.Sprintf("{jobName: %+q, shardingTotalCount: 1, jobParameter: %+[1]q, props: {http.uri: 'http://a', http.method: POST, http.data: %+[1]q}}", text)
		result, err := importer.ElasticJob([]string{"-"}, importer.Options{Stdin: strings.NewReader(source + "\n---\n{jobName: z, shardingTotalCount: 1}")})
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(dir, "jobs.yaml")
		if err := os.WriteFile(path, result.YAML, 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, err := sdk.LoadConfig(path)
		if err != nil || len(cfg.Handlers) != 1 {
			t.Fatalf("%v\n%s", err, result.YAML)
		}
		for _, j := range cfg.Jobs {
			if h, ok := cfg.Handlers[j.Name].(sdk.HTTP); ok && (j.Param != text || h.Body != text) {
				t.Fatalf("got %q and %q from\n%s", j.Param, h.Body, result.YAML)
			}
		}
	})
}

func BenchmarkImport(b *testing.B) {
	for _, c := range []struct {
		name            string
		read            format
		head, job, tail string
	}{
		{"application.yml", importer.ElasticJob, "elasticjob:\n  jobs:\n",
			"    job%d:\n      elasticJobType: SCRIPT\n      cron: 0 %d * * * ?\n      shardingTotalCount: 3\n      shardingItemParameters: 0=A,1=B,2=C\n      props:\n        script.command.line: /opt/run.sh --all\n", ""},
		{"application.properties", importer.ElasticJob, "",
			"elasticjob.jobs.job%d.cron=0 %d * * * ?\nelasticjob.jobs.job%[1]d.sharding-total-count=3\nelasticjob.jobs.job%[1]d.elastic-job-class=com.example.Job\n", ""},
		{"crontab", importer.Crontab, "", "%[2]d * * * * /opt/run.sh %[1]d >> /var/log/run.log 2>&1\n", ""},
		{"quartz_data.xml", importer.Quartz, "<job-scheduling-data><schedule>\n",
			"<job><name>job%d</name><job-class>com.example.Job</job-class></job>\n<trigger><cron><name>t%[1]d</name><job-name>job%[1]d</job-name><cron-expression>0 %d * * * ?</cron-expression></cron></trigger>\n",
			"</schedule></job-scheduling-data>"},
	} {
		b.Run(c.name, func(b *testing.B) {
			const jobs = 10_000
			var text strings.Builder
			for i := range jobs {
				fmt.Fprintf(&text, c.job, i, i%60)
			}
			paths := []string{save(b, c.name, c.head+text.String()+c.tail)}
			for b.Loop() {
				if result, err := c.read(paths, shanghai); err != nil || result.Jobs != jobs {
					b.Fatal(result.Jobs, err)
				}
			}
		})
	}
}
