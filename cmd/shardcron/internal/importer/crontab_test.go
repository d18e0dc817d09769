package importer_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/importer"
	"github.com/shardcron/shardcron/sdk"
)

func TestCrontabKeepsCronsBehaviour(t *testing.T) {
	t.Setenv("HOME", "/home/ops")
	got := load(t, importer.Crontab, shanghai, "testdata/crontab")
	got.wantJobs(`
app: crontab
zone: Asia/Shanghai
x-cron: &cron {overlap: allow, misfire: skip, failover: false}
x-first: &first {MAILTO: ops@example.com, DB_PASSWORD: "hunter2 ", PATH: "/usr/bin:/bin", SHELL: /bin/sh}
x-second: &second {<<: *first, SHELL: /bin/bash, HOME: /srv/reports, PATH: "$${HOME}/bin:/usr/bin", CRON_TZ: Europe/Berlin}
jobs:
  backup: {<<: *cron, cron: 30 2 * * *, dialect: unix, script: {dir: /home/ops, env: *first,
    shell: 'cd /srv && /usr/bin/flock -n /tmp/backup.lock ./backup.sh > "backup-$(date +%F).log" 2>&1'}}
  mysqldump: {<<: *cron, cron: "@hourly", dialect: unix, script: {dir: /home/ops, env: *first, shell: mysqldump -phunter2 shop > shop.sql}}
  report: {<<: *cron, cron: 0 9 1-7 * mon, dialect: unix, zone: Europe/Berlin,
    script: {dir: /srv/reports, env: *second, command: [/bin/bash, -c, python3 report.py]}}
  mail: {<<: *cron, cron: 0 22 * * 1-5, dialect: unix, zone: Europe/Berlin, script: {dir: /srv/reports, env: *second,
    command: [/bin/sh, -c, "exec <<'END'\nHello,\n\n100% done?\nEND\nexec \"$0\" -c \"$1\"", /bin/bash, mail -s Reminder ops]}}
  backup-2: {<<: *cron, zone: Europe/Berlin, script: {dir: /srv/reports, env: *second, command: [/bin/bash, -c, /opt/backup.sh]}}
  worker: {<<: *cron, zone: Europe/Berlin, script: {dir: /srv/reports, env: *second, command: [/bin/bash, -c, nohup /opt/worker &]}}
`)
	got.wantNotes("crontab:1: MAILTO", "crontab:15: worker: @reboot", "worker: a process that the command leaves", "backup-2: \"0 0 31 2 *\" never fires", "Debian")
	for _, comment := range []string{"  # 每晚备份\n", "# 0 4 * * * /opt/old.sh\n"} {
		if !strings.Contains(string(got.YAML), comment) {
			t.Errorf("the comment %q is gone", comment)
		}
	}
}

func TestCroniesExtensionsAreRead(t *testing.T) {
	t.Setenv("HOME", "/home/ops")
	got := load(t, importer.Crontab, importer.Options{}, save(t, "tab", "CRON_TZ=Japan\nRANDOM_DELAY=5\n-6~9 ~ * * * -n /opt/run"))
	if j := got.Config.Jobs[0]; !regexp.MustCompile(`^[6-9] \d+ \* \* \*$`).MatchString(j.Cron) || j.Jitter.Minutes() != 5 || j.Name != "run" {
		t.Errorf("got\n%s", got.YAML)
	}
	got.wantNotes("-n, which", "leading hyphen", "One draw")
}

func TestCommandsKeepAllButTheirTrailingBlanks(t *testing.T) {
	t.Setenv("HOME", "/home/ops")
	for line, want := range map[string]string{"/a  # b \t": "/a  # b", `/a b\ `: `/a b\ `, `/a \\%`: `/a \\`, "/a ${B}": "/a ${B}"} {
		got := load(t, importer.Crontab, shanghai, save(t, "tab", "@daily "+line))
		if shell := got.Handlers["a"].(sdk.Script).Shell; shell != want {
			t.Errorf("%q gave %q, want %q", line, shell, want)
		}
	}
}

func TestDaylightSavingIsMentionedOnlyWhereItDiffers(t *testing.T) {
	t.Setenv("HOME", "/home/ops")
	for crontab, differs := range map[string]bool{
		"CRON_TZ=Europe/Berlin\n0 1-5/2 * * * /a": true, "CRON_TZ=Europe/Berlin\n0 */2 * * * /a": false, "0 1-5/2 * * * /a": false,
	} {
		if got := load(t, importer.Crontab, shanghai, save(t, "tab", crontab)); strings.Contains(got.Report, "clocks change") != differs {
			t.Errorf("%q gave%s", crontab, got.Report)
		}
	}
}

func TestJobsAreNamedAfterProgramsAndNeverArguments(t *testing.T) {
	t.Setenv("HOME", "/home/ops")
	for command, name := range map[string]string{
		"PGPASSWORD=a/hunter2 pg_dump shop":                    "pg_dump",
		"KEY='a hunter2' ${BIN}/sync.sh":                       "sync",
		"curl https://a/hunter2":                               "curl",
		"nice curl https://a/hunter2":                          "nice",
		"timeout 60 mysql -u root -pa/hunter2":                 "timeout",
		"test -x /usr/sbin/anacron || ( cd / && run-parts d )": "run-parts",
		"/usr/bin/php /srv/artisan hunter2 >/dev/null":         "artisan",
		"/opt/备份.sh":                                           "备份",
		`"/opt/my tool" hunter2`:                               "job",
		"${TASK} hunter2":                                      "job",
	} {
		got := load(t, importer.Crontab, shanghai, save(t, "tab", "@daily "+command))
		if got.Config.Jobs[0].Name != name {
			t.Errorf("%s is named %s, want %s", command, got.Config.Jobs[0].Name, name)
		}
	}
}

func TestASystemCrontabIsImportedOneUserAtATime(t *testing.T) {
	t.Setenv("HOME", "/home/ops")
	const lines = "17 * * * * root /opt/rotate\n@daily\twww-data\t/opt/sitemap\n"
	refused(t, importer.Crontab, shanghai, save(t, "tab", lines), "tab:1: the word after the schedule may be a user or a program")
	refused(t, importer.Crontab, shanghai, save(t, "tab", "@daily deploy-bot /opt/run"), "--system")
	path := save(t, "cron.d/site", lines)
	refused(t, importer.Crontab, shanghai, path, "several users (root, www-data)")
	refused(t, importer.Crontab, importer.Options{Zone: "UTC", User: "www"}, path, `no line names the user "www"`)

	got := load(t, importer.Crontab, importer.Options{Zone: "UTC", User: "www-data"}, path)
	got.wantJobs(`{app: site-www-data, zone: UTC, jobs: {sitemap: {cron: "@daily", dialect: unix, overlap: allow, misfire: skip, failover: false,
  script: {shell: /opt/sitemap, dir: /home/ops, env: {PATH: "/usr/bin:/bin", SHELL: /bin/sh}}}}}`)
	got.wantNotes("site:1: the jobs of root", "Run the agent as www-data")

	if got := load(t, importer.Crontab, importer.Options{Zone: "UTC", System: new(false)}, path); got.Config.Jobs[0].Name != "root" {
		t.Errorf("--system=false gave\n%s", got.YAML)
	}
}

func TestBadCrontabsAreRefused(t *testing.T) {
	refused(t, importer.Crontab, importer.Options{}, "testdata/crontab", "crontab:5: this schedule follows the time zone of the host")
	for line, says := range map[string]string{
		"export KEY hunter2 a b c d":     "tab:1: this is neither a job nor a variable",
		"0 2 * mysql -phunter2 -e a b":   "neither a job nor a variable",
		"0 2 * * /opt/run --key=hunter2": "neither a job nor a variable",
		"61 2 * * * /opt/run hunter2":    "tab:1: run.cron: ",
		"@fortnightly /opt/run":          "run.cron: ",
		"0 0 2 * * * /opt/run":           "more than five fields",
		"0 2 * * *":                      "not followed by a command",
		"CRON_TZ=Mars\n@daily /a":        "tab:1: CRON_TZ: ",
		"CRON_TZ=GMT+8\n@daily /a":       "west of Greenwich",
		"RANDOM_DELAY=5m\n@daily /a":     "RANDOM_DELAY",
		"# nothing":                      "no job was found",
	} {
		refused(t, importer.Crontab, shanghai, save(t, "tab", line), says)
	}
}
