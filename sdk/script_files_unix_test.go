//go:build unix

package sdk_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/shardcron/shardcron/sdk"
	"github.com/shardcron/shardcron/sdk/sdktest"
)

func TestAStepsScriptReadsAndLeavesResultsInFilesThatAreThenRemoved(t *testing.T) {
	dir, temp := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", temp)
	s, attempt := sdktest.NewStep(sdk.Shard{Step: &sdk.StepInfo{Workflow: "nightly", Name: "load", Failed: []string{"b", "c"}}},
		map[string][][]byte{"a": {[]byte("$(x)\x00"), nil, []byte("two")}})
	must(t, sdk.Script{Dir: dir, Shell: `exec > "$SHARDCRON_RESULT_FILE"; cd "$SHARDCRON_UPSTREAM_DIR"
		echo $SHARDCRON_WORKFLOW $SHARDCRON_STEP $SHARDCRON_FAILED_STEPS * a/*; cat a/*`}.Run(t.Context(), s))
	if got := string(attempt.Result()); got != "nightly load b,c a b c a/0 a/2\n$(x)\x00two" {
		t.Errorf("left %q", got)
	}
	for line, want := range map[string]string{
		`head -c 65537 /dev/zero > "$SHARDCRON_RESULT_FILE"`: "over the limit of 64 KiB",
		`mkfifo "$SHARDCRON_RESULT_FILE"`:                    "not a plain file",
		`echo x > "$SHARDCRON_RESULT_FILE"; exit 3`:          "exit status 3",
	} {
		s, attempt := attempt.Next()
		if wantErrorWith(t, sdk.Script{Shell: line}.Run(t.Context(), s), want); attempt.Result() != nil {
			t.Errorf("%s left a result", line)
		}
	}
	must(t, sdk.Script{Shell: "true"}.Run(t.Context(), s))
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
	wantErrorWith(t, sdk.Script{Shell: "true", Env: map[string]string{"SHARDCRON_RESULT_FILE": "x"}}.Run(t.Context(), s), "sets this variable")
}

func TestScriptsAndEndpointsGetATaskAsData(t *testing.T) {
	s := sdk.Shard{Task: &sdk.Task{Key: "order `1`", Payload: []byte("$(x)\x00\xff")}}
	got := scriptOutput(t, sdk.Script{Shell: `{ echo "$SHARDCRON_TASK_KEY"; cat "$SHARDCRON_TASK_PAYLOAD_FILE"; } > seen`}, s)
	if got != "order `1`\n$(x)\x00\xff" {
		t.Errorf("the script saw %q", got)
	}

	requests := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- r.Header.Get("Shardcron-Task-Key") + " " + r.Header.Get("Content-Type") + " " + string(body)
	}))
	defer server.Close()
	for payload, want := range map[string]string{
		"\x00\xff": "application/octet-stream \x00\xff", `{"id":1}`: `application/json {"id":1}`, "": "application/x-www-form-urlencoded a=b",
	} {
		s.Task.Payload = []byte(payload)
		must(t, sdk.HTTP{URL: server.URL, Body: "a=b"}.Run(t.Context(), s))
		if got := <-requests; got != "order%20`1` "+want {
			t.Errorf("the endpoint saw %q", got)
		}
	}
}
