package sdk

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/shardcron/shardcron/internal/field"
)

func (s Script) validate() error {
	const remedy = `set either shell: './run.sh "$SHARDCRON_SHARD"' or command: [./run.sh, --all]`
	var faults, inside field.Errors
	switch {
	case s.Shell != "" && len(s.Command) > 0:
		faults.Addf("script", remedy, "shell and command are both set")
	case strings.TrimSpace(s.Shell) == "" && (len(s.Command) == 0 || s.Command[0] == ""):
		faults.Addf("script", remedy, "there is nothing to run")
	case strings.ContainsRune(s.Shell+strings.Join(s.Command, ""), 0):
		faults.Addf("script", "remove it", "the command contains NUL")
	}
	if strings.ContainsRune(s.Dir, 0) {
		inside.Addf("dir", "remove it", "the path contains NUL")
	}
	if s.ElasticJobContext {
		inside.Add(s.checkContextArgument(), "elasticjob_context")
	}
	inside.Add(validateEnv(s.Env), "env")
	inside.Add(validateExitCodes(s.SuccessCodes, nil), "success_codes")
	inside.Add(validateExitCodes(s.PermanentCodes, s.SuccessCodes), "permanent_codes")
	if s.KillAfter != 0 {
		inside.Add(field.CheckDuration(s.KillAfter), "kill_after")
	}
	faults.Add(inside.Err(), "script")
	return faults.Err()
}

func validateExitCodes(codes, successes []int) error {
	for _, code := range codes {
		switch {
		case code == 0:
			return &field.Error{Cause: "0 is always success", Remedy: "leave it out"}
		case code < 0 || code > 255 && runtime.GOOS != "windows":
			return &field.Error{Cause: fmt.Sprintf("no process exits with %d", code), Remedy: "use 1 to 255"}
		case slices.Contains(successes, code):
			return &field.Error{Cause: fmt.Sprintf("%d is in success_codes too", code), Remedy: "keep it in one of the lists"}
		}
	}
	return nil
}

func validateEnv(env map[string]string) error {
	var faults field.Errors
	for _, name := range slices.Sorted(maps.Keys(env)) {
		switch {
		case name == "" || strings.ContainsAny(name, "=\x00"):
			// The name stays out of the message: it may be a whole NAME=secret.
			faults.Add(&field.Error{Cause: "a name is empty, or contains = or NUL", Remedy: "write each variable as NAME: value"})
		case strings.ContainsRune(env[name], 0):
			faults.Addf(name, "remove it", "the value contains NUL")
		case name == resultVariable, name == upstreamVariable, name == payloadVariable,
			slices.ContainsFunc(allFacts(), func(f shardFact) bool { return f.variable == name }):
			faults.Addf(name, "choose another name", "each attempt sets this variable")
		}
	}
	return faults.Err()
}
