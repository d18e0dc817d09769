package alert

import (
	"cmp"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/internal/yamlfile"
	"github.com/shardcron/shardcron/job"
)

// Config says when to alert, and whom. The zero value has the default times and
// no channel.
type Config struct {
	// Namespace is named in messages. It is the console's, not the file's.
	Namespace string `yaml:"-"`
	// PublicURL is where people reach the console. Without it, messages have no links.
	PublicURL string `yaml:"public_url"`

	// Grace is how long etcd may be away, an app empty or a fire late.
	Grace time.Duration `yaml:"grace" nonzero:"use 1ms or more"`
	// RecoverAfter is how long a cause must stay away for its alert to end.
	RecoverAfter time.Duration `yaml:"recover_after" nonzero:"use 1ms or more"`
	// RemindAfter is how long an alert that goes on is not repeated.
	RemindAfter time.Duration `yaml:"remind_after" nonzero:"use 1ms or more"`
	// GoneAfter is how long an app is empty before it counts as shut down.
	GoneAfter time.Duration `yaml:"gone_after" nonzero:"use more than grace"`
	// GroupWait is how long news waits for more of its kind.
	GroupWait time.Duration `yaml:"group_wait" nonzero:"use 1ms or more"`
	// MinInterval is the least time between two messages to one channel.
	MinInterval time.Duration `yaml:"min_interval" nonzero:"use 1ms or more"`

	// Channels are known by name, also to other consoles that share the database.
	Channels map[string]Channel `yaml:"channels"`
}

// Channel is one destination, and the alerts that go there.
type Channel struct {
	Filter   Filter     `yaml:",inline"`
	Webhook  *Webhook   `yaml:"webhook" nonzero:"give it a url"`
	Slack    *Bot       `yaml:"slack" nonzero:"give it a url"`
	DingTalk *SignedBot `yaml:"dingtalk" nonzero:"give it a url"`
	WeCom    *Bot       `yaml:"wecom" nonzero:"give it a url"`
	Feishu   *SignedBot `yaml:"feishu" nonzero:"give it a url"`
	SMTP     *SMTP      `yaml:"smtp" nonzero:"give it a host, from and to"`
}

// LoadConfig reads a YAML file. Its error lists the faults as
// "file:line: field: cause; remedy", and quotes no secret.
func LoadConfig(path string) (Config, error) {
	var c Config
	if err := yamlfile.Load(path, &c, func() error { return c.resolve(filepath.Dir(path)) }); err != nil {
		return Config{}, err
	}
	return c, nil
}

func (c Config) withDefaults() Config {
	c.Namespace = cmp.Or(c.Namespace, "default")
	c.PublicURL = strings.TrimRight(strings.TrimSpace(c.PublicURL), "/")
	c.Grace = cmp.Or(c.Grace, time.Minute)
	c.RecoverAfter = cmp.Or(c.RecoverAfter, time.Minute)
	c.RemindAfter = cmp.Or(c.RemindAfter, 12*time.Hour)
	c.GoneAfter = cmp.Or(c.GoneAfter, 24*time.Hour)
	c.GroupWait = cmp.Or(c.GroupWait, 5*time.Second)
	c.MinInterval = cmp.Or(c.MinInterval, time.Minute)
	return c
}

// tick is how often things are looked at: often enough to keep the shortest wait.
func (c Config) tick() time.Duration {
	return max(min(time.Second, c.Grace/2, c.GroupWait/2), 10*time.Millisecond)
}

// resolve checks the config, and fills in what it takes from the environment
// and from files in dir.
func (c Config) resolve(dir string) error {
	var faults field.Errors
	c = c.withDefaults()
	for key, d := range map[string]time.Duration{
		"grace": c.Grace, "recover_after": c.RecoverAfter, "remind_after": c.RemindAfter,
		"group_wait": c.GroupWait, "min_interval": c.MinInterval,
	} {
		faults.Add(field.CheckDuration(d), key)
	}
	if c.GoneAfter <= c.Grace {
		faults.Addf("gone_after", "use more than grace, which is "+field.FormatDuration(c.Grace), "an empty app would never be alerted on")
	}
	if u := webURL(c.PublicURL); c.PublicURL != "" && (u == nil || u.User != nil || strings.ContainsAny(c.PublicURL, "?#<>|\" ")) {
		faults.Addf("public_url", "write it as https://cron.example.com, with no password or query", "not an address that links can start with")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Channels)) {
		faults.Add(job.CheckName(name), "channels", name)
		faults.Add(c.Channels[name].resolve(dir), "channels", name)
	}
	return faults.Err()
}

func (c Channel) resolve(dir string) error {
	var faults field.Errors
	faults.Add(c.Filter.check())
	found := c.destinations()
	if len(found) != 1 {
		cause := "the channel has no destination"
		if len(found) > 1 {
			cause = "the channel has " + strings.Join(slices.Sorted(maps.Keys(found)), " and ")
		}
		faults.Add(&field.Error{Cause: cause, Remedy: "give each channel one of webhook, slack, dingtalk, wecom, feishu and smtp"})
	}
	for key, d := range found {
		faults.Add(d.resolve(dir), key)
	}
	return faults.Err()
}

// destinations returns those that are set, by key. A valid channel has one.
func (c Channel) destinations() map[string]destination {
	found := map[string]destination{}
	if c.Webhook != nil {
		found["webhook"] = c.Webhook
	}
	if c.Slack != nil {
		found["slack"] = slack{c.Slack}
	}
	if c.DingTalk != nil {
		found["dingtalk"] = dingTalk{c.DingTalk}
	}
	if c.WeCom != nil {
		found["wecom"] = weCom{c.WeCom}
	}
	if c.Feishu != nil {
		found["feishu"] = feishu{c.Feishu}
	}
	if c.SMTP != nil {
		found["smtp"] = c.SMTP
	}
	return found
}

// webURL returns nil unless text is an http or https URL.
func webURL(text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil
	}
	return u
}
