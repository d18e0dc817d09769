package importer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/importer"
	"github.com/shardcron/shardcron/sdk"
)

func TestSpringYAMLAndPropertiesGiveTheSameJobs(t *testing.T) {
	t.Setenv("NOTIFY_KEY", "from-the-agent")
	for _, name := range []string{"application.yml", "application.properties"} {
		got := load(t, importer.ElasticJob, shanghai, "testdata/"+name)
		got.wantJobs(`
app: billing
zone: Asia/Shanghai
jobs:
  settle: {description: 每日结算 📈, cron: "0/5 * * * * ?", dialect: quartz, zone: "GMT+08:00", shards: 3, param: "007",
    shard_params: {0: 北京, 1: 上海, 2: Guangzhou}, strategy: round_robin, overlap: coalesce, misfire: skip, failover: false}
  export: {cron: "0 0 2 ? * 2-6", dialect: quartz, shards: 8, strategy: average, overlap: skip, misfire: skip, failover: true,
    max_shards_per_instance: 1, script: {command: [/opt/export/export.sh, --all], elasticjob_context: true}}
  notify:
    {shards: 2, strategy: average, overlap: skip, misfire: skip, failover: false,
    http: {method: POST, url: "https://billing.example.com/notify?key=from-the-agent", body: '{"mode": "full"}',
      headers: {Content-Type: application/x-www-form-urlencoded}, connect_timeout: 3s, timeout: 1m}}
`)
		got.wantNotes("Needs a Go handler:\n  testdata/"+name, "settle: it ran com.example.SettleJob", "regCenter", "Set NOTIFY_KEY", "outside elasticjob")
		if text := string(got.YAML); strings.Contains(text, secret) || strings.Contains(text, "from-the-agent") {
			t.Errorf("the file has a secret that no job needs:\n%s", text)
		}
	}
}

func TestRegistryYAMLNeedsNoHostZoneAndHasNoPlaceholders(t *testing.T) {
	got := load(t, importer.ElasticJob, importer.Options{App: "books"}, "testdata/registry.yaml")
	got.wantJobs(`
app: books
jobs:
  对账: {cron: "0 30 1 * * ?", dialect: quartz, zone: GMT+8, shards: 2, param: "${day}", strategy: average, overlap: coalesce, misfire: skip,
    failover: true, http: {method: GET, url: "http://books.example.com/check?q=$${x}", connect_timeout: 3s, timeout: 8s}}
`)
	got.wantNotes("jobExtraConfigurations", "http.data, which", "monitorExecution")
}

// oneJob is a Spring file whose job j has these further lines, from line 5 on.
func oneJob(t *testing.T, lines ...string) string {
	t.Helper()
	return save(t, "app.yml", "elasticjob:\n jobs:\n  j:\n   shardingTotalCount: 2\n   "+strings.Join(lines, "\n   ")+"\n")
}

func TestEverySettingThatIsLeftBehindIsListed(t *testing.T) {
	for line, note := range map[string]string{
		"failovr: true":                                    `app.yml:5: j: failovr, which this kind of job does not use; did you mean "failover"?`,
		"props: {db.password: hunter2}":                    "props.db.password, which",
		"props: {password:hunter2}":                        "props.password…, which",
		"props: {email: {password: hunter2}}":              "props.email.*",
		"jobErrorHandlerType: wechat":                      "wecom",
		"jobErrorHandlerType: THROW":                       "the error handler THROW",
		"jobListenerTypes: [audit]":                        "jobListenerTypes",
		"jobShardingStrategyType: BY_CITY":                 "the strategy BY_CITY",
		"jobShardingStrategyType: SINGLE_SHARDING_BALANCE": "moved the job",
		"jobExecutorThreadPoolSizeProviderType: CPU":       "the thread pool CPU",
		"jobBootstrapBeanName: starter":                    "the bean starter",
		"disabled: true":                                   "j: disabled.",
		"cron: 0 30 2 * * ?\n   timeZone: Europe/Berlin":   "When the clocks change",
		"staticSharding: true":                             "staticSharding",
		"shardingItemParameters: 0=a,2=hunter2":            "item 2",
		"shardingItemParameters: 0=a,0=b":                  "first parameter of item 0",
		"jobParameter: no":                                 "kept as written",
		"jobParameter: ${day:today}":                       "--set day=VALUE",
		"cron: 0 0 0 31 2 ?":                               "never fires",
	} {
		load(t, importer.ElasticJob, importer.Options{}, oneJob(t, line)).wantNotes(note)
	}
}

func TestADisabledJobDoesNotFire(t *testing.T) {
	got := load(t, importer.ElasticJob, importer.Options{}, oneJob(t, "cron: 0 0 1 * * ?", "disabled: true"))
	if got.wantNotes(`add cron: "0 0 1 * * ?"`); got.Config.Jobs[0].Cron != "" {
		t.Error("the job has a schedule")
	}
}

func TestBadOrAmbiguousElasticJobFilesAreRefused(t *testing.T) {
	for line, says := range map[string]string{
		"cron: 0 0 1 * * ?":                           "app.yml:5: this schedule follows the time zone of the host",
		"cron: 0 0 25 * * ?\n   timeZone: GMT+8":      "app.yml:4: j.cron: ",
		"timeZone: Mars":                              "not a known time zone",
		"failover: hunter2":                           "neither true nor false",
		"sharding-total-count: 3":                     "has another value on line 4",
		"shardingItemParameters: 0=hunter2，1=b":       "entry 1",
		"shardingItemParameters: 0=a,hunter2":         "entry 2",
		"jobParameter: ${db.key}":                     "--set db.key=VALUE",
		"jobParameter: ${a}\na: ${b}\nb: hunter2${a}": "refer to themselves",
		"elasticJobType: SCRIPT":                      "no props.script.command.line",
		"props: {script.command.line: a 'hunter2}":    "not closed",
		"props: {http.uri: hunter2, http.method: a}":  "j.http.url: ",
		"props: {http.uri: 'http://a'}":               "no props.http.method",
		"elasticJobType: HTTP\n   elasticJobClass: A": "both",
		"description: [hunter2":                       "not valid YAML",
	} {
		refused(t, importer.ElasticJob, importer.Options{}, oneJob(t, line), says)
	}
	refused(t, importer.ElasticJob, shanghai, save(t, "a.properties", "a=1\nb=hunter2\\u12"), "a.properties:2: this is not a valid property")
	refused(t, importer.ElasticJob, shanghai, save(t, "a.properties", "elasticjob.jobs.j.cron=0 0 1 * * ?"), "shardingTotalCount is missing")
	refused(t, importer.ElasticJob, shanghai, save(t, "a.yml", "shardingTotalCount: 1"), "a.yml:1: this job has no jobName")
	refused(t, importer.ElasticJob, shanghai, save(t, "a.txt", "a=hunter2"), ".properties")
	refused(t, importer.ElasticJob, shanghai, save(t, "a.yml", "server: {port: 1}"), "no job was found")

	bomb := "jobParameter: ${p0}\n"
	for i := range 20 {
		bomb += fmt.Sprintf("p%d: %s\n", i, strings.Repeat(fmt.Sprintf("${p%d}", i+1), 10))
	}
	refused(t, importer.ElasticJob, shanghai, oneJob(t, bomb), "expand to more than")
}

func TestPlaceholdersAreFilledAsInSpring(t *testing.T) {
	t.Setenv("DAY", "not the service's")
	for text, want := range map[string]string{
		"${a.my-key}":          "one",
		"${a.myKey}/${given}":  "one/${flag}",
		"${none:${a.my-key}}":  "one",
		`${none:{"a":1}}!`:     `{"a":1}!`,
		"${none:http://a:1}":   "http://a:1",
		"${a.${none:my}-key}":  "one",
		"${DAY:today}":         "today",
		`$5 \${a.my-key} ${no`: "$5 ${a.my-key} ${no",
	} {
		path := oneJob(t, "jobParameter: '"+text+"'\na.my-key: one\ngiven: file")
		got := load(t, importer.ElasticJob, importer.Options{Values: map[string]string{"given": "${flag}"}}, path)
		if param := got.Config.Jobs[0].Param; param != want {
			t.Errorf("%s gave %q, want %q", text, param, want)
		}
	}
}

func TestOnlyActiveProfilesApply(t *testing.T) {
	const parts = `
elasticjob.jobs.j: {shardingTotalCount: 1}
spring.profiles.group.live: prod,eu
---
spring.profiles: dev, test
elasticjob.jobs.j.shardingTotalCount: 2
---
spring.config.activate.on-profile: prod & !eu
elasticjob.jobs.j.shardingTotalCount: 3
---
spring: {config: {activate: {onProfile: ["(prod & eu)", other]}}}
elasticjob.jobs.j.shardingTotalCount: 4
`
	path := save(t, "app.yml", parts)
	refused(t, importer.ElasticJob, shanghai, path, "app.yml:5: this part counts only under the profile")
	for profile, shards := range map[string]int{"default": 1, "test": 2, "prod": 3, "live": 4, "other": 4} {
		for _, got := range []imported{
			load(t, importer.ElasticJob, importer.Options{Profiles: []string{profile}}, path),
			load(t, importer.ElasticJob, shanghai, save(t, "app.yml", "spring.profiles.active: ${PROFILE:"+profile+"}"+parts)),
		} {
			if got.wantNotes("which is not active"); got.Config.Jobs[0].Shards != shards {
				t.Errorf("%s gave %d shards, want %d", profile, got.Config.Jobs[0].Shards, shards)
			}
		}
	}
	later := save(t, "app-prod.properties", "elasticjob.jobs.j.sharding-total-count=5\n#---\nspring.profiles=dev\nelasticjob.jobs.j.sharding-total-count=6")
	if got := load(t, importer.ElasticJob, importer.Options{Profiles: []string{"prod"}}, path, later); got.Config.Jobs[0].Shards != 5 {
		t.Errorf("the later file did not win:\n%s", got.YAML)
	}
}

// The arguments are those that ElasticJob's ScriptJobExecutor gave a script, with Commons Exec 1.3.
func TestScriptsGetTheArgumentsThatElasticJobGave(t *testing.T) {
	for line, want := range map[string][]string{
		`run  a   b `:             {"run", "a", "b"},
		`run "a b" 'c' d"e f"g`:   {"run", `"a b"`, "c", `"de fg"`},
		`run 'say "x" y' "it's"`:  {"run", `'say "x" y'`, `"it's"`},
		`run "" a\ b > $HOME/out`: {"run", "", `a\`, "b", ">", "$HOME/out"},
		`"my run" " a "`:          {"my run", "a"},
	} {
		got := load(t, importer.ElasticJob, shanghai, oneJob(t, fmt.Sprintf("props: {script.command.line: %q}", line)))
		if command := got.Handlers["j"].(sdk.Script).Command; !slices.Equal(command, want) {
			t.Errorf("%s gave %q, want %q", line, command, want)
		}
	}
}
