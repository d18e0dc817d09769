package operate

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/types/known/durationpb"
)

func TestTasksAreReadFromLinesAsPeopleSaveThem(t *testing.T) {
	const text = `{"key": "订单 1", "payload": "a \"text\"", "in": "90s"}` + "\r\n\r\n" +
		` {"key": 12345678901234567890, "payload": {"total": 1.10}, "at": "2030-01-31 08:00"}` + "\r\n" +
		`{"key": "c", "payload": null, "payload_bytes": "AP8="}`
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{`订单 1|a "text"|90|0`, `12345678901234567890|{"total": 1.10}|0|1896048000`, "c|\x00\xff|3600|0"}
	for _, file := range []string{text, "\uFEFF" + text, wide} {
		tasks, err := readTasks([]byte(file), due{delay: durationpb.New(time.Hour)}, time.FixedZone("", 8*3600))
		var got []string
		for _, task := range tasks {
			got = append(got, fmt.Sprintf("%s|%s|%d|%d", task.Key, task.GetPayloadBytes(), task.GetDelay().GetSeconds(), task.GetDueTime().GetSeconds()))
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestABadLineIsNamedWithItsFault(t *testing.T) {
	for line, want := range map[string]string{
		`{"key": "a", "dleay": "5m"}`:                           `unknown field "dleay"`,
		`[{"key": "a"}]`:                                        "one task to a line",
		`{"key": "a"} {"key": "b"}`:                             "more follows",
		`{"payload": "x"}`:                                      "the key is missing",
		`{"key": {}}`:                                           "not a string or a number",
		`{"key": "a\n"}`:                                        "control character",
		`{"key": "a", "in": "30"}`:                              `in: "30" is not a delay`,
		`{"key": "a", "in": "-1m"}`:                             "is not a delay",
		`{"key": "a", "at": ""}`:                                "at: ",
		`{"key": "a", "in": "1m", "at": "2030-01-01"}`:          "both in and at",
		`{"key": "a", "payload": "x", "payload_bytes": "AA=="}`: "both payload and",
		"{\"key\": \"caf\xe9\"}":                                "not UTF-8",
		`{"key": "` + strings.Repeat("k", 257) + `"}`:           "at most 256",
		`{"key": "a", "payload": "` + strings.Repeat("p", 64<<10+1) + `"}`: "at most 65536",
	} {
		tasks, err := readTasks([]byte(`{"key": "good"}`+"\n\n"+line), due{}, time.UTC)
		if len(tasks) > 0 || err == nil || !strings.HasPrefix(err.Error(), "line 3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s gave %v, want line 3 and %q", line, err, want)
		}
	}
}
