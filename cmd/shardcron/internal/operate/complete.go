package operate

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/remote"
	"github.com/shardcron/shardcron/cmd/shardcron/internal/screen"
	"github.com/shardcron/shardcron/proto/apipb"
)

// completionTimeout keeps a shell from hanging on a console that is away.
const completionTimeout = 2 * time.Second

// candidate is a word to complete to, and a few words about it.
type candidate struct{ word, about string }

// completer returns candidates for the word being typed, after the arguments
// before it. It may return more than those that start with that word.
type completer func(ctx context.Context, api *remote.Client, args []string, typed string) ([]candidate, error)

func completeArguments(completers []completer) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		position := len(args)
		if repeats(cmd) {
			position = min(position, len(completers)-1)
		}
		if position >= len(completers) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return completers[position].complete(cmd, args, typed)
	}
}

func completeFlag(cmd *cobra.Command, flag string, c completer) {
	_ = cmd.RegisterFlagCompletionFunc(flag, c.complete) // fails only for a flag that does not exist
}

// complete offers nothing if the console does not answer: the command itself will say why.
func (c completer) complete(cmd *cobra.Command, args []string, typed string) (words []cobra.Completion, directive cobra.ShellCompDirective) {
	directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	s, err := connect(cmd)
	if err != nil {
		return nil, directive
	}
	defer s.api.Close()
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	candidates, _ := c(ctx, s.api, args, typed)
	for _, found := range candidates {
		if !strings.HasPrefix(found.word, typed) || !plainWord(found.word) {
			continue
		}
		words = append(words, cobra.CompletionWithDesc(found.word, screen.Brief(found.about)))
		if strings.HasSuffix(found.word, "=") || strings.HasSuffix(found.word, "/") {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
	}
	return slices.Compact(words), directive
}

// plainWord keeps out a name that a shell would take for more than a word.
func plainWord(word string) bool {
	return screen.Line(word) == word && !strings.ContainsAny(word, " \"'`$\\;&|<>(){}[]*?!#") && !strings.HasPrefix(word, "~")
}

func apps(ctx context.Context, api *remote.Client, _ []string, _ string) (found []candidate, err error) {
	list, err := api.Apps(ctx, remote.All)
	for _, a := range list.Items {
		found = append(found, candidate{word: a.GetName()})
	}
	return found, err
}

func jobs(ctx context.Context, api *remote.Client, _ []string, typed string) ([]candidate, error) {
	return findJobs(ctx, api, apipb.Shape_SHAPE_UNSPECIFIED, typed)
}

func jobsOf(shape apipb.Shape) completer {
	return func(ctx context.Context, api *remote.Client, _ []string, typed string) ([]candidate, error) {
		return findJobs(ctx, api, shape, typed)
	}
}

func findJobs(ctx context.Context, api *remote.Client, shape apipb.Shape, typed string) (found []candidate, err error) {
	add := func(app, part string) error {
		list, err := api.Jobs(ctx, &apipb.ListJobsRequest{App: app, NameContains: part, Shape: shape}, remote.MaxPage)
		for _, j := range list.Items {
			found = append(found, candidate{given(app != "", app+"/") + j.GetName(), j.GetDescription()})
		}
		return err
	}
	if app, part, ok := strings.Cut(typed, "/"); ok {
		err = add(app, part)
		return found, err
	}
	all, err := apps(ctx, api, nil, typed)
	all = slices.DeleteFunc(all, func(app candidate) bool { return !strings.HasPrefix(app.word, typed) })
	switch {
	case err != nil:
	case len(all) == 0:
		err = add("", typed)
	case len(all) == 1:
		err = add(all[0].word, "")
	default:
		for _, app := range all {
			found = append(found, candidate{word: app.word + "/"})
		}
	}
	return found, err
}

func runs(ctx context.Context, api *remote.Client, _ []string, typed string) (found []candidate, err error) {
	if strings.Contains(typed, "/") {
		return jobs(ctx, api, nil, typed)
	}
	req := &apipb.ListRunsRequest{}
	if app, rest, ok := strings.Cut(typed, ":"); ok {
		job, _, whole := strings.Cut(rest, ":")
		req.App, req.Job = app, given(whole, job)
	}
	list, err := api.Runs(ctx, req, recent)
	for _, run := range list.Items {
		if run.GetId() != "" {
			found = append(found, candidate{run.GetId(), runState(run) + ", " + when(run.GetFireTime())})
		}
	}
	return found, err
}

func instances(ctx context.Context, api *remote.Client, _ []string, typed string) (found []candidate, err error) {
	list, err := api.Instances(ctx, "", remote.All)
	for _, i := range list.Items {
		name := i.GetApp() + "/" + i.GetName()
		if !strings.HasPrefix(name, typed) {
			name = i.GetName()
		}
		found = append(found, candidate{name, instanceState(i)})
	}
	return found, err
}

func settingsOf(ctx context.Context, api *remote.Client, typed string) ([]*apipb.Setting, error) {
	job, err := api.FindJob(ctx, typed)
	if err != nil {
		return nil, err
	}
	j, err := api.GetJob(ctx, job.JobRequest())
	return j.GetSettings(), err
}

func settingsToSet(ctx context.Context, api *remote.Client, args []string, _ string) (found []candidate, err error) {
	settings, err := settingsOf(ctx, api, args[0])
	for _, s := range settings {
		found = append(found, candidate{s.GetKey() + "=", s.GetValue()})
	}
	return found, err
}

func settingsToReset(ctx context.Context, api *remote.Client, args []string, _ string) (found []candidate, err error) {
	settings, err := settingsOf(ctx, api, args[0])
	for _, s := range settings {
		if s.GetOverridden() && !slices.Contains(args[1:], s.GetKey()) {
			found = append(found, candidate{s.GetKey(), s.GetValue()})
		}
	}
	return found, err
}
