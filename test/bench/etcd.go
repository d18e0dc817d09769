//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"

	"github.com/shardcron/shardcron/internal/devetcd"
)

var etcdRole = role{Name: "etcd", Main: runEtcd}

// startEtcd returns the endpoints for clients.
func (r *rig) startEtcd(ctx context.Context) (endpoints []string, err error) {
	names, peers := []string{"etcd"}, map[string]string{}
	if r.MoreMembers > 0 {
		names = nil
		for i := range 1 + r.MoreMembers {
			port, err := net.Listen("tcp", anyPort)
			if err != nil {
				return nil, err
			}
			names = append(names, fmt.Sprint("etcd-", i+1))
			peers[names[i]] = port.Addr().String()
			_ = port.Close() // it was opened only to find a free number
		}
	}
	members := make([]*part, len(names))
	for i, name := range names {
		if members[i], err = r.startChild(etcdRole, order{Name: name, Peers: peers}); err != nil {
			return nil, err
		}
	}
	for _, p := range members {
		endpoint, err := await(ctx, p, p.ready, patience)
		if err == nil && r.Delay > 0 {
			endpoint, err = startDelay(ctx, endpoint, r.Delay)
		}
		if err != nil {
			return nil, err
		}
		endpoints = append(endpoints, endpoint)
	}
	return endpoints, nil
}

func runEtcd(ctx context.Context, orders <-chan order, send func(message)) error {
	o := <-orders
	server, err := devetcd.Start(ctx, devetcd.Config{Dir: filepath.Join(o.Dir, o.Name), Listen: anyPort, Tune: o.joinPeers})
	if err != nil {
		return err
	}
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{server.Endpoint()}})
	if err != nil {
		return err
	}
	send(message{Ready: new(server.Endpoint())})

	// Each transaction that writes makes one revision.
	o = <-orders
	sleepUntil(ctx, o.Opens)
	before, beforeErr := client.Get(ctx, "any")
	u, usageErr := watchSelf(ctx, o)
	after, afterErr := client.Get(ctx, "any")
	if err := errors.Join(beforeErr, usageErr, afterErr); err != nil {
		return err
	}
	u.Writes = after.Header.GetRevision() - before.Header.GetRevision()
	send(message{Usage: &u})
	return <-server.Err()
}

func (o order) joinPeers(cfg *embed.Config) {
	if len(o.Peers) == 0 {
		return
	}
	var cluster []string
	for name, address := range o.Peers {
		cluster = append(cluster, name+"=http://"+address)
	}
	own, stock := []url.URL{{Scheme: "http", Host: o.Peers[o.Name]}}, embed.NewConfig()
	cfg.Name, cfg.InitialCluster, cfg.ListenPeerUrls, cfg.AdvertisePeerUrls = o.Name, strings.Join(cluster, ","), own, own
	cfg.TickMs, cfg.ElectionMs = stock.TickMs, stock.ElectionMs
}

// startDelay returns the address of a proxy to target, which serves until ctx ends.
func startDelay(ctx context.Context, target string, delay time.Duration) (string, error) {
	port, err := net.Listen("tcp", anyPort)
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = port.Close() })
	go func() {
		for {
			caller, err := port.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", target)
			if err != nil {
				_ = caller.Close()
				continue
			}
			go copyLate(server, caller, delay)
			go copyLate(caller, server, delay)
		}
	}()
	return port.Addr().String(), nil
}

// copyLate reads on while earlier bytes wait, as a long wire does.
func copyLate(to, from net.Conn, delay time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	wire := make(chan packet, 4096)
	defer close(wire)
	go func() {
		defer to.Close()
		for p := range wire {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data) // the copy in the other direction notices a broken connection
		}
	}()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		wire <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(delay)}
	}
}
