//go:build packaging

package packaging

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/shardcron/shardcron/internal/cmdtest"
	"github.com/shardcron/shardcron/internal/etcdtest"
)

const manifests = root + "/deploy/kubernetes"

type pod struct {
	GraceSeconds int `yaml:"terminationGracePeriodSeconds"`
	Containers   []container
}

type container struct {
	Args      []string
	Ports     []port
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
}

type port struct {
	Name   string
	Number int `yaml:"containerPort"`
}

type probe struct {
	Get struct{ Path, Port, Scheme string } `yaml:"httpGet"`
}

// podOf returns the pod of a file's first object.
func podOf(t *testing.T, name string) pod {
	t.Helper()
	var workload struct {
		Spec struct{ Template struct{ Spec pod } }
	}
	must(t, yaml.Unmarshal([]byte(read(t, manifests, name)), &workload))
	return workload.Spec.Template.Spec
}

// start runs the container's arguments on loopback, with local values for some flags.
func (c container) start(t *testing.T, local map[string]string) *cmdtest.Process {
	t.Helper()
	if listen := fmt.Sprintf("--listen=:%d", c.Ports[0].Number); !slices.Contains(c.Args, listen) {
		t.Fatalf("the container has a port, but no %s", listen)
	}
	local["--listen"] = anyPort
	args := slices.DeleteFunc(slices.Clone(c.Args), func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return local[name] != ""
	})
	for name, value := range local {
		args = append(args, name+"="+value)
	}
	return cmdtest.Start(t, append([]string{installed(t)}, args...)...)
}

func (c container) awaitProbes(t *testing.T, address string) {
	t.Helper()
	for _, p := range []probe{c.Liveness, c.Readiness} {
		if p.Get.Port != c.Ports[0].Name {
			t.Fatalf("the probe of %q asks the port %q, not %q", p.Get.Path, p.Get.Port, c.Ports[0].Name)
		}
		awaitOK(t, strings.ToLower(cmp.Or(p.Get.Scheme, "http"))+"://"+address+p.Get.Path)
	}
}

func TestTheAgentsPodPassesItsProbes(t *testing.T) {
	c := podOf(t, "agent.yaml").Containers[0]
	agent := c.start(t, map[string]string{"--etcd": etcdtest.Start(t).Endpoint(), "--file": filepath.Join(manifests, "shardcron.yaml")})
	c.awaitProbes(t, agent.Await(`/readyz" address=(\S+)\n`)[1])
	stop(agent)
}

func TestTheConsolesPodPassesItsProbes(t *testing.T) {
	c, etcd := podOf(t, "console.yaml").Containers[0], etcdtest.Start(t, etcdtest.WithTLS())
	console := c.start(t, map[string]string{
		"--etcd": etcd.Endpoint(), "--etcd-ca": etcd.Certs.CAFile, "--etcd-cert": etcd.Certs.CertFile, "--etcd-key": etcd.Certs.KeyFile,
		"--tls-cert": etcd.Certs.CertFile, "--tls-key": etcd.Certs.KeyFile, "--data-dir": t.TempDir(),
	})
	c.awaitProbes(t, console.Await(`Console +https://([^/\s]+)/?\n`)[1])
	stop(console)
}
