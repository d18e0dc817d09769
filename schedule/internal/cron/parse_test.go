package cron

import (
	"strings"
	"testing"
	"time"
)

// refused stands for a meaning in the tables below.
const refused = "refused"

func wantMeaning(t *testing.T, expr string, dialect Dialect, want string) {
	t.Helper()
	if want == refused {
		wantRefusal(t, expr, dialect)
	} else if got := mustParse(t, expr, dialect).Describe(); strings.TrimPrefix(got, "at 00:00 ") != want {
		t.Errorf("%q in dialect %q fires %s, want %s", expr, dialect, got, want)
	}
}

func TestSixFieldsAreReadByDialectAndOtherwiseMustAgree(t *testing.T) {
	const (
		fromSunday = "on Tuesday, Thursday, Saturday and Sunday"
		fromMonday = "on Monday, Wednesday, Friday and Sunday"
		quarterly  = "on day 1 of the month in January, April, July and October"
		workweek   = "on Monday to Friday"
		same       = "as in the dialects that accept it"
	)
	for _, c := range []struct{ expr, quartz, spring, neither string }{
		{"0 0 0 ? * 1", "on Sunday", "on Monday", refused},
		{"0 0 0 ? * 2-6", workweek, "on Tuesday to Saturday", refused},
		{"0 0 0 ? * 7", "on Saturday", "on Sunday", refused},
		{"0 0 0 ? * 0", refused, "on Sunday", same},
		{"0 0 0 * * 1-5", refused, workweek, same},
		{"0 0 0 ? * 1-7", "every day", "every day", same},
		{"0 0 0 ? * */1", "every day", "every day", same},
		{"0 0 0 ? * */2", fromSunday, fromMonday, refused},
		{"0 0 0 ? * 1/2", fromSunday, fromMonday, refused},
		{"0 0 0 ? * MON/2", refused, fromMonday, refused},
		{"0 0 0 ? * SUN/2", refused, "on Sunday", refused},
		{"0 0 0 ? * MON-FRI/2", refused, "on Monday, Wednesday and Friday", refused},
		{"0 0 0 ? * MON-FRI/1", workweek, workweek, same},
		{"0 0 0 1 JAN/3 ?", refused, quarterly, refused},
		{"0 0 0 1 JAN/3 *", refused, quarterly, same},
		{"0 0 0 1 JAN/3 ? *", refused, refused, refused},
		{"0 0 0 1 JAN-DEC/3 ?", refused, quarterly, refused},
		{"0 0 0 1 1/3 ?", quarterly, quarterly, same},
		{"0 0 0 ? * 5L", "on the last Thursday of the month", "on the last Friday of the month", refused},
		{"0 0 0 ? * 5#2", "on the 2nd Thursday of the month", "on the 2nd Friday of the month", refused},
		{"0 0 0 ? * FRI#2", "on the 2nd Friday of the month", "on the 2nd Friday of the month", same},
		{"0 0 0 ? * 7-2", "on Monday, Saturday and Sunday", "on Sunday to Tuesday", refused},
		{"0 0 0 ? * SUN-SUN", "on Sunday", refused, refused},
		{"0 0 0 13 * FRI", refused, "on day 13 of the month if it is Friday", same},
		{"0 0 0 1-31 * MON", refused, "on Monday", same},
		{"0 0 0 ? * MON#1,FRI", refused, "on Friday and the 1st Monday of the month", refused},
		{"0 0 0 1W,15W * ?", refused, "on the weekday nearest day 1 and the weekday nearest day 15 of the month", refused},
		{"0 0 0 15W * ?", "on the weekday nearest day 15 of the month", "on the weekday nearest day 15 of the month", same},
		{"0 0 0 31W * ?", "on the weekday nearest day 31 of the month",
			"on the weekday nearest day 31 of the month (but not if that day is a Sunday and the month's last)", refused},
		{"0 0 0 L-30 * ?", "on the 31st to last day of the month", refused, refused},
		{"0 0 0 L-30 1 ?", "on the 31st to last day of the month in January", "on the 31st to last day of the month in January", same},
		{"0 0 0 L-30W * ?", refused, refused, refused},
		{"0 0 0 * * *", refused, "every day", same},
		{"0 0 0 * * MON", refused, "on Monday", same},
		{"0 0 0 ? * ?", refused, "every day", same},
		{"0 0 22-2 * * ?", "at 00:00, 01:00, 02:00, 22:00 and 23:00 every day", refused, same},
		{"0 0 0 ? * FRI-MON", "on Monday and Friday to Sunday", refused, same},
		{"0 0 0 ? * SAT-SUN", "on Saturday and Sunday", "on Saturday and Sunday", same},
		{"0 0 0 ? * MON-5", refused, workweek, same},
		{"0 0 0 ? * MONDAY-FRIDAY", refused, refused, refused},
		{"0 0 0 ? * L", "on Saturday", refused, same},
		{"0 0 0 L-2W * ?", "on the weekday nearest the 3rd to last day of the month", refused, same},
		{"0 0 0 lw * ?", "on the last weekday of the month", "on the last weekday of the month", same},
		{"0 /20 * * * ?", "every 20 minutes", refused, same},
		{"0 0 0 1,L * ?", "on day 1 and the last day of the month", "on day 1 and the last day of the month", same},
		{"0 0 0 ? * MON#1,FRI#3", refused, "on the 1st Monday and the 3rd Friday of the month", same},
		{"0 0 0 ? * MON#6", refused, refused, refused},
		{"0 */60 * * * ?", refused, "every hour", same},
		{"0 5/0 * * * ?", refused, refused, refused},
		{"0 */0 * * * ?", refused, refused, refused},
		{"? 0 0 * * ?", refused, refused, refused},
		{"0 1,,2 0 * * ?", refused, refused, refused},
		{"0 *-5 0 * * ?", refused, refused, refused},
		{"0 0 5x * * ?", refused, refused, refused},
		{"0 15 8 ? * * 2030", "at 08:15 every day in 2030", refused, same},
		{"@daily", refused, "every day", same},
		{"@DAILY", refused, "every day", same},
	} {
		if c.neither == same {
			if c.neither = c.quartz; c.quartz == refused {
				c.neither = c.spring
			}
		}
		wantMeaning(t, c.expr, Quartz, c.quartz)
		wantMeaning(t, c.expr, Spring, c.spring)
		wantMeaning(t, c.expr, "", c.neither)
	}
}

func TestFiveFieldsAreReadAsCrontabDoes(t *testing.T) {
	for expr, want := range map[string]string{
		"0 0 * * 7":        "on Sunday",
		"0 0 * * 5-7":      "on Friday to Sunday",
		"0 0 * * 1-7":      "every day",
		"0 0 * * 0-7":      "every day",
		"0 0 * * mon-sun":  "every day",
		"0 0 * * sat-sun":  "on Saturday and Sunday",
		"0 0 * * sun-sun":  "on Sunday",
		"0 0 13 * 5":       "on day 13 of the month and also on Friday",
		"0 0 */10 * 1":     "on days 1, 11, 21 and 31 of the month if it is Monday",
		"0 0 1-31/10 * 1":  "on days 1, 11, 21 and 31 of the month and also on Monday",
		"0 0 1 * */3":      "on day 1 of the month if it is Wednesday, Saturday or Sunday",
		"0 0 1,* * 1":      "every day",
		"0 0 *,1 * 1":      "on Monday",
		"  @Weekly\n":      "on Sunday",
		"\t0\t0  * * Mon ": "on Monday",
		"0 22-2 * * *":     refused,
		", * * * *":        refused,
		"*-5 * * * *":      refused,
		"*-x * * * *":      refused,
		"+5 * * * *":       refused,
		"? ? ? ? ?":        refused,
	} {
		wantMeaning(t, expr, Unix, want)
		wantMeaning(t, expr, "", want)
	}
}

func TestRefusalsNameTheCauseAndTheRemedy(t *testing.T) {
	for expr, phrases := range map[string][]string{
		"0 0 9 ? * 2-6": {"Quartz fires at 09:00 on Monday to Friday", "Spring fires at 09:00 on Tuesday to Saturday",
			"day names", "set dialect"},
		"0 0 0 1 JAN/3 ?": {"Quartz ignores the step", "Spring fires at 00:00 on day 1", "JAN,APR,JUL,OCT", "set dialect to spring"},
		"0 0 0 31W * ?":   {"two readings", "LW", "set dialect"},

		"":                               {"0 fields"},
		"0 0 12 * * ? 2030 x":            {"8 fields"},
		"0 24 * * *":                     {`"24" in its hour field`, "0 to 23"},
		"0 0 0 * * ? 2200":               {"year field", "1970 to 2199"},
		"0 0 * * monday":                 {"three letters"},
		"0 0 L * *":                      {"crontab has no L"},
		"/5 * * * *":                     {"put * before"},
		"H * * * *":                      {"Jenkins", "jitter"},
		"0 2 * * * # nightly":            {"comment"},
		"0 2 * * * /usr/bin/backup":      {"command"},
		"0 2 * * * root":                 {`"root"`, "user or command", "only the time fields"},
		"0 2 * * * root backup.sh --all": {`"root"`, "user or command"},
		"0 2 * * * ./backup.sh":          {"user or command"},
		"0 0 2 * * monday":               {"three letters"},
		"0 0 2 * * MOM":                  {"weekday field"},
		"@reboot":                        {"cluster"},
		"@every 90m":                     {"every: 90m"},
		"@every 1500ms":                  {"every: 1500ms"},
		"TZ=UTC":                         {`zone to "UTC"`},
		"CRON_TZ=Asia/Tokyo\t0\t9 * * *": {`zone to "Asia/Tokyo"`},
		"0 0 12 * * ？":                   {"full-width ？", `"?"`},
		"0\u00a00 * * *":                 {"non-breaking space"},
		"0\u30000 * * *":                 {"full-width space"},
		"0 9–17 * * *":                   {"dash", "U+2013"},
		"\ufeff0 0 * * *":                {"invisible", "U+FEFF"},
		strings.Repeat("1,", 600):        {"1024 bytes"},
	} {
		wantRefusal(t, expr, "", phrases...)
	}
	wantRefusal(t, "0 0 * * *", "cron", `"cron" is not a dialect`, "unix, spring or quartz")
}

func TestNeverMeansNoDateAtAllAndNotDatesThatHavePassed(t *testing.T) {
	now := time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	for expr, never := range map[string]bool{
		"0 0 30 2 *":           true,
		"0 0 31 4,6,9,11 *":    true,
		"0 0 0 1 * MON#2":      true,
		"0 0 0 29 2 ? 2029":    true,
		"0 0 0 ? 2 MON#5 2028": true,
		"0 0 0 29 2 ? 2028":    false,
		"0 0 0 * * ? 1999":     false,
	} {
		e := mustParse(t, expr, "")
		if next, ok := e.Next(now, time.UTC); ok || e.Never() != never {
			t.Errorf("%q: Next = %v, %t and Never = %t; want no fire and %t", expr, next, ok, e.Never(), never)
		}
	}
}

func TestDescribeGivesTheClockInPlainWords(t *testing.T) {
	for expr, want := range map[string]string{
		"* * * * * *":             "every second",
		"0/5 * * * * ?":           "every 5 seconds",
		"* * * * *":               "every minute",
		"@hourly":                 "every hour",
		"0 */2 * * *":             "every 2 hours",
		"30 * * * *":              "at minute 30 of every hour",
		"*/45 * * * *":            "at minutes 0 and 45 of every hour",
		"15 * * * * *":            "at second 15 of every minute",
		"15 */30 * * * *":         "at second 15 of minutes 0 and 30 of every hour",
		"* 30 * * * *":            "every second during minute 30 of every hour",
		"0 9-17 * * *":            "at minute 0 of hours 9 to 17",
		"*/15 9-17 * * 1-5":       "every 15 minutes from 09:00 to 17:59 on Monday to Friday",
		"*/5 9,17 * * *":          "every 5 minutes during hours 9 and 17",
		"30 0 9,17 * * *":         "at 09:00:30 and 17:00:30 every day",
		"0 0 9 1 1 ? 2030-2040/2": "at 09:00 on day 1 of the month in January in every 2nd year from 2030 to 2040",
	} {
		wantMeaning(t, expr, "", want)
	}
}
