package importer_test

import (
	"strings"
	"testing"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/importer"
)

func TestQuartzJobsKeepTheirTriggersAndData(t *testing.T) {
	got := load(t, importer.Quartz, shanghai, "testdata/quartz_data.xml")
	got.wantJobs(`
app: quartz_data
zone: Asia/Shanghai
calendars: {holidays: {}}
jobs:
  billing.settle: {description: 结算, zone: Europe/Berlin, param: '{"region":"east & west"}', overlap: allow, misfire: once, failover: true,
    triggers: [{cron: "0 0 18 ? * 2-6", dialect: quartz, start: "2130-01-01T08:00:00+08:00"}, {cron: "0 0 12 ? * 1,7", dialect: quartz}]}
  billing.settle.monthly: {description: 结算, interval: 1 month, start: "2130-01-31T09:00:00+08:00", calendars: [holidays], priority: 3,
    param: '{"region":"all"}', overlap: allow, misfire: skip, failover: true}
  Clean-up: {every: 90s, initial_delay: 10ms, overlap: allow, misfire: skip, failover: false, script: {shell: /opt/clean.sh --key hunter2}}
`)
	got.wantNotes("quartz_data.xml:8: billing.settle: it ran com.example.SettleJob", "db.password, which looks like a secret",
		"the calendar holidays", "processing-directives", `it was named "Clean up"`, "returns to day 31", "@DisallowConcurrentExecution")
}

// oneTrigger is a file with the job j, and on line 2 a trigger for it.
func oneTrigger(t *testing.T, kind, content string) string {
	t.Helper()
	return save(t, "q.xml", "<job-scheduling-data><schedule><job><name>j</name><job-class>A</job-class></job>\n<trigger><"+kind+
		"><name>t</name><job-name>j</job-name>"+content+"</"+kind+"></trigger></schedule></job-scheduling-data>")
}

func TestQuartzTriggersMapToTheirTimesAndMisfires(t *testing.T) {
	const start, thrice = "<start-time>2130-01-01T00:00:00.5Z</start-time>", "<repeat-count>2</repeat-count><repeat-interval>1000</repeat-interval>"
	misfire := func(name string) string {
		return "<misfire-instruction>MISFIRE_INSTRUCTION_" + name + "</misfire-instruction>"
	}
	for _, c := range []struct{ kind, content, want string }{
		{"simple", "", "initial_delay: 10ms, misfire: once"},
		{"simple", start, "at: '2130-01-01T00:00:00.5Z', misfire: once"},
		{"simple", "<start-time-seconds-in-future>60</start-time-seconds-in-future>", "initial_delay: 1m, misfire: once"},
		{"simple", start + thrice, "every: 1s, repeat: 3, start: '2130-01-01T00:00:00.5Z', misfire: once"},
		{"simple", thrice + misfire("RESCHEDULE_NEXT_WITH_EXISTING_COUNT"), "every: 1s, repeat: 3, initial_delay: 10ms, misfire: skip"},
		{"simple", thrice + misfire("IGNORE_MISFIRE_POLICY"), "every: 1s, repeat: 3, initial_delay: 10ms, misfire: all"},
		{"date-interval", "<repeat-interval>2</repeat-interval><repeat-interval-unit>HOUR</repeat-interval-unit>", "every: 2h, initial_delay: 10ms, misfire: once"},
		{"cron", "<cron-expression>0 0 1 * * ?</cron-expression><time-zone>GMT+8</time-zone><end-time>2130-01-01T00:00:00Z</end-time>" + misfire("DO_NOTHING"),
			"cron: '0 0 1 * * ?', dialect: quartz, zone: GMT+8, end: '2130-01-01T00:00:00Z', misfire: skip"},
	} {
		load(t, importer.Quartz, importer.Options{}, oneTrigger(t, c.kind, c.content)).wantJobs("{app: q, jobs: {j: {overlap: allow, failover: false, " + c.want + "}}}")
	}
}

func TestUnknownXMLIsListed(t *testing.T) {
	load(t, importer.Quartz, shanghai, oneTrigger(t, "simple", "<colour>hunter2</colour>")).wantNotes("q.xml:2: <colour> in <simple>")
	load(t, importer.Quartz, shanghai, oneTrigger(t, "simple", `<priority key="hunter2">5</priority>`)).wantNotes("the attribute key of <priority>")
	load(t, importer.Quartz, shanghai, oneTrigger(t, "daily-time-interval", "")).wantNotes("<daily-time-interval> in <trigger>")
	load(t, importer.Quartz, shanghai, oneTrigger(t, "simple", "<job-group>other</job-group>")).wantNotes(`the triggers of "other.j"`)
}

func TestBadQuartzFilesAreRefused(t *testing.T) {
	for _, c := range []struct{ kind, content, says string }{
		{"cron", "<cron-expression>0 0 1 * * ?</cron-expression>", "q.xml:2: this schedule follows the time zone of the host"},
		{"simple", "<start-time>2130-01-01T00:00:00</start-time>", "--zone"},
		{"calendar-interval", "<repeat-interval>1</repeat-interval><repeat-interval-unit>DAY</repeat-interval-unit>", "--zone"},
		{"cron", "<cron-expression>0 0 1 ? JAN/3 *</cron-expression><time-zone>UTC</time-zone>", "j.cron: "},
		{"simple", "<start-time>1/2/2130</start-time>", "<start-time> is not a date and time"},
		{"simple", "<repeat-count>3</repeat-count>", "no <repeat-interval>"},
		{"simple", "<repeat-count>-2</repeat-count>", "<repeat-count>"},
		{"simple", "<misfire-instruction>LATER</misfire-instruction>", "<misfire-instruction>"},
		{"simple", "<description>a&hunter2</description>", "q.xml:2: not valid XML: an & starts"},
		{"simple", "<description>a<hunter2></description>", "not valid XML"},
		{"simple", strings.Repeat("<a>", 100), "nested more than 64"},
	} {
		refused(t, importer.Quartz, importer.Options{}, oneTrigger(t, c.kind, c.content), c.says)
	}
	refused(t, importer.Quartz, shanghai, save(t, "q.xml", "<beans/>"), "not Spring's beans")
}
