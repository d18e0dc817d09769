package sdk

import (
	"reflect"
	"strings"
	"testing"
)

func TestTheEnvironmentReachesEndpointsAndHandlersButNoShellLineOrJob(t *testing.T) {
	const secret = `p#ss: "${X}", [`
	t.Setenv("STAGE", "prod")
	t.Setenv("ETCDS", "a:1, b:2")
	t.Setenv("SECRET", secret+"\n")
	dir := t.TempDir()
	c, err := LoadConfig(writeConfigFile(t, dir, "jobs.yaml", `
app: a
namespace: ${STAGE}
labels: {stage: "${STAGE}"}
etcd:
  endpoints: ${ETCDS}, c:3
  username: u
  password: ${SECRET}
jobs:
  s: &s
    param: ${SECRET}
    script:
      shell: echo ${NOT_SET_X:-1} $${STAGE}
      env: {KEY: "${SECRET}", PLAIN: "$STAGE $${STAGE}"}
  again: *s
  h:
    http:
      url: https://${STAGE}.example.com/
      headers: {Authorization: "Bearer ${SECRET}"}
      body: key=${SECRET}
`))
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(c.Endpoints, " "); got != "a:1 b:2 c:3" || c.Password != secret || c.Namespace != "prod" || c.Labels["stage"] != "prod" {
		t.Errorf("got %+v", c)
	}
	script := Script{Shell: "echo ${NOT_SET_X:-1} $${STAGE}", Env: map[string]string{"KEY": secret, "PLAIN": "$STAGE ${STAGE}"}, dir: dir}
	want := map[string]Handler{
		"s": script, "again": script,
		"h": HTTP{URL: "https://prod.example.com/", Headers: map[string]string{"Authorization": "Bearer " + secret}, Body: "key=" + secret},
	}
	if !reflect.DeepEqual(c.Handlers, want) || c.Jobs[2].Param != "${SECRET}" {
		t.Errorf("got %+v and %+v", c.Handlers, c.Jobs)
	}
}

func TestFaultsNameTheVariableAndNeverItsValue(t *testing.T) {
	t.Setenv("SECRET", "hunter2 \x01@")
	for text, want := range map[string]string{
		"etcd: {username: u, password: '${NOT_SET_X}'}":                     "etcd.password: the environment variable NOT_SET_X is unset",
		"etcd: {endpoints: '${NOT_SET_X}'}":                                 "etcd.endpoints.0: the environment variable NOT_SET_X is unset",
		"jobs: {j: {script: {shell: a, env: {K: '${NOT_SET_X}'}}}}":         "jobs.j.script.env.K: the environment variable NOT_SET_X",
		"etcd: {endpoints: '${SECRET}'}":                                    "etcd.endpoints.0: the address has a login",
		"etcd: {tls: {ca: '${SECRET}'}}":                                    "etcd.tls.ca: cannot read",
		"jobs: {j: {http: {url: '${SECRET}'}}}":                             "jobs.j.http.url: this is not a valid address",
		"jobs: {j: {http: {url: 'http://h', headers: {Key: '${SECRET}'}}}}": "jobs.j.http.headers.Key: the value has",
		"jobs: {j: {shards: '${SECRET}'}}":                                  "jobs.j.shards: this setting is not read from the environment",
	} {
		_, err := LoadConfig(writeConfigFile(t, t.TempDir(), "jobs.yaml", "app: a\n"+text))
		if err == nil || !strings.Contains(err.Error(), "jobs.yaml:2: "+want) || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want only %q", text, err, want)
		}
	}
}
