package alert

import (
	"context"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/shardcron/shardcron/internal/field"
)

const (
	maxWebhookAlerts = 1000
	maxLongText      = 64 << 10
)

// Webhook posts alerts as JSON.
type Webhook struct {
	URL     Secret            `yaml:"url" secret:"true"`
	Headers map[string]Secret `yaml:"headers"`
}

func (w *Webhook) resolve(string) error {
	var faults field.Errors
	faults.Add(resolveURL(&w.URL), "url")
	for name, value := range w.Headers {
		// The name stays out of the message: with a colon missing, it holds the value.
		if !httpguts.ValidHeaderFieldName(name) || value == "" {
			faults.Addf("headers", "write each as Name: value", "a header has a bad name or no value")
			continue
		}
		faults.Add(value.expand(), "headers", name)
		if w.Headers[name] = Secret(strings.TrimSpace(string(value))); !httpguts.ValidHeaderFieldValue(string(w.Headers[name])) {
			faults.Add(field.Errorf(name, "write it on one line", "the value has a control character"), "headers")
		}
	}
	return faults.Err()
}

func resolveURL(address *Secret) error {
	if err := address.expand(); err != nil {
		return err
	}
	if *address = Secret(strings.TrimSpace(string(*address))); webURL(string(*address)) == nil {
		return &field.Error{Cause: "missing, or not an http or https URL", Remedy: "give the whole address, or ${NAME} for an environment variable that has it"}
	}
	return nil
}

func (w *Webhook) send(ctx context.Context, m message) error {
	listed := m.entries[:min(len(m.entries), maxWebhookAlerts)]
	_, err := post(ctx, w.URL, w.Headers, struct {
		Namespace string  `json:"namespace"`
		Title     string  `json:"title"`
		Text      string  `json:"text"`
		Test      bool    `json:"test,omitempty"`
		Alerts    []entry `json:"alerts"`
		Omitted   int     `json:"omitted"`
	}{m.namespace, m.title(), m.text(maxLongText, verbatim), m.test, append([]entry{}, listed...), len(m.entries) - len(listed)})
	return err
}
