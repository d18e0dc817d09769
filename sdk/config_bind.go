package sdk

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/shardcron/shardcron/job"
)

// registered is a declared job and, once it has one, its handler. It is
// replaced, never changed.
type registered struct {
	spec     []byte
	handler  Handler // within the middleware
	listener RunListener
	script   bool
	mode     job.Mode // the only one that the handler can serve, if there is such
	calls    uint64   // its lanes in the listeners' chunk
	workflow bool     // it needs no handler

	given      Handler // as the user gave it
	fromConfig bool    // a reload replaces it
	handled    bool    // its handler came from Handle, and outlasts a reload
	continuous bool
}

// bindAll returns the jobs and workflows of a valid config, by name.
func (c Config) bindAll() (jobs map[string]*registered, err error) {
	jobs = make(map[string]*registered, len(c.Jobs)+len(c.Workflows))
	for _, j := range c.Jobs {
		if h, ok := c.Handlers[j.Name]; !ok {
			jobs[j.Name] = &registered{spec: c.complete(j).Encode()}
		} else if jobs[j.Name], err = c.bind(j, h); err != nil {
			return nil, err
		}
	}
	for _, w := range c.Workflows {
		jobs[w.Name] = &registered{spec: c.complete(w).Encode(), workflow: true}
	}
	for _, r := range jobs {
		r.fromConfig = true
	}
	return jobs, nil
}

// bind checks a job with its handler, and wraps that in the middleware.
func (c Config) bind(j Job, h Handler) (r *registered, err error) {
	r = &registered{given: h}
	if l, ok := h.(listened); ok {
		h, r.listener = l.Handler, l.RunListener
	}
	if err := checkHandler(h); err != nil {
		return nil, fmt.Errorf("job %q: %w", j.Name, err)
	}
	r.mode, r.calls = modeOf(h), r.listener.lanes()
	if m, ok := h.(mapper); ok {
		r.calls |= m.lanes()
	}
	if j.Mode, err = r.chooseMode(j.Mode); err != nil {
		return nil, fmt.Errorf("job %q: %w", j.Name, err)
	}
	if j, err = c.checkJob(j); err != nil {
		return nil, err
	}
	r.spec, r.continuous = j.Encode(), j.Continuous()
	_, r.script = h.(interface{ isScript() })
	for _, wrap := range slices.Backward(c.Middleware) {
		h = wrap(h)
	}
	r.handler = h
	return r, nil
}

func checkHandler(h Handler) error {
	if v := reflect.ValueOf(h); h == nil || v.Kind() == reflect.Func && v.IsNil() {
		return errors.New("the handler is nil; give one")
	}
	switch h := h.(type) {
	case listened:
		return errors.New("the handler has two listeners; call the one from the other")
	case interface{ validate() error }:
		return h.validate()
	}
	return nil
}

// bareHandler returns a job's entry in Handlers without its listener.
func (c Config) bareHandler(name string) Handler {
	if l, ok := c.Handlers[name].(listened); ok {
		return l.Handler
	}
	return c.Handlers[name]
}

// checkJob returns the job with the config's zone and calendars and the defaults, or what is wrong with it.
func (c Config) checkJob(j Job) (Job, error) {
	j = c.complete(j).WithDefaults()
	if err := cmp.Or(validateJob(j), c.checkStrategy(j.Strategy)); err != nil {
		return Job{}, fmt.Errorf("job %q: %w", j.Name, err)
	}
	return j, nil
}

// complete gives a job what it takes from the config: the zone, its calendars,
// and the mode that its handler there asks for.
func (c Config) complete(j Job) Job {
	j.Mode = cmp.Or(j.Mode, modeOf(c.bareHandler(j.Name)))
	j.Zone = cmp.Or(j.Zone, c.Zone)
	return j.WithCalendars(c.Calendars)
}
