package store

import (
	"fmt"
	"strconv"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// InstanceID names an instance: it is the id of the instance's lease.
type InstanceID uint64

// String returns the id as etcdctl prints a lease.
func (id InstanceID) String() string { return hex(uint64(id)) }

func (id InstanceID) lease() clientv3.LeaseID { return clientv3.LeaseID(id) }

const (
	filedDir    = "filed/"
	latestDir   = "latest/"
	inboxDir    = "inbox/"
	journalDir  = "journal/"
	leaderKey   = "leader"
	ledgerDir   = "ledger/"
	liveDir     = "live/"
	overrideDir = "override/"
	reportDir   = "report/"
	requestDir  = "request/"
	acceptedDir = "accepted/"
	sequenceKey = "sequence"
)

// App is the part of the store that belongs to one app.
type App struct {
	*Store
	name   string
	prefix string
}

// App returns the store of the app with this name.
func (s *Store) App(name string) *App {
	return &App{Store: s, name: name, prefix: s.root + "app/" + name + "/"}
}

// Name returns the app's name.
func (a *App) Name() string { return a.name }

func (s *Store) appsDir() string     { return s.root + "apps/" }
func (s *Store) consolesDir() string { return s.root + "consoles/" }

func (a *App) key(name string) string         { return a.prefix + name }
func (a *App) filedKey(id InstanceID) string  { return a.prefix + filedDir + id.String() }
func (a *App) liveKey(id InstanceID) string   { return a.prefix + liveDir + id.String() }
func (a *App) inboxOf(id InstanceID) string   { return a.prefix + inboxDir + id.String() + "/" }
func (a *App) reportsOf(id InstanceID) string { return a.prefix + reportDir + id.String() + "/" }
func (a *App) requestsOf(job string) string   { return a.prefix + requestDir + job + "/" }
func (a *App) overrideKey(job string) string  { return a.prefix + overrideDir + job }
func (a *App) between(from, to string) span   { return span{a.key(from), a.key(to)} }

// span is the keys from one up to, but not including, another.
type span struct{ from, to string }

func under(dir string) span { return span{dir, clientv3.GetPrefixRangeEnd(dir)} }

func only(key string) span { return span{key, key + "\x00"} }

// hex has a fixed width, so that numbered keys sort by number.
func hex(n uint64) string { return fmt.Sprintf("%016x", n) }

func parseHex(s string) (uint64, error) { return strconv.ParseUint(s, 16, 64) }

// deleteNumbers deletes the numbered keys in dir from first to last.
func deleteNumbers(dir string, first, last uint64) clientv3.Op {
	return clientv3.OpDelete(dir+hex(first), clientv3.WithRange(dir+hex(last+1)))
}
