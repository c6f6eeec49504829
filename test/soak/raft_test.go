//go:build soak

package soak

// This file has a product that needs a quorum. Like a real one it keeps its own list of members, which no count changes.

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/test/cluster"
)

// raft is the product of a role with one group. A pod is ready only while it is a member.
type raft struct {
	// addresses has that of each pod's server.
	addresses [maxPods]string
	mu        sync.Mutex
	lists     []memberList
}

// memberList is the product's members from some time on.
type memberList struct {
	since   time.Time
	members ordinals
}

// serve has every pod answer with the number of members.
func (p *raft) serve(ctx context.Context) (err error) {
	p.lists = []memberList{{}}
	for i := 0; err == nil && i < len(p.addresses); i++ {
		p.addresses[i], err = cluster.ServePod(ctx, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"members": %d}`, p.members().len())
		}))
	}
	return err
}

func (p *raft) members() ordinals {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lists[len(p.lists)-1].members
}

func (p *raft) change(add, remove ordinals) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if was := p.lists[len(p.lists)-1].members; (was|add)&^remove != was {
		p.lists = append(p.lists, memberList{time.Now(), (was | add) &^ remove})
	}
}

// between lists the members that the product has had between two times.
func (p *raft) between(start, end time.Time) (lists []ordinals) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, l := range p.lists {
		if !l.since.After(end) && (i+1 == len(p.lists) || p.lists[i+1].since.After(start)) {
			lists = append(lists, l.members)
		}
	}
	return lists
}

// removeMember plays an administrator, who now and then removes the highest member: one whose pod has left, or the next to leave.
// As in Raft, that takes a quorum.
func (r *run) removeMember(ctx context.Context, role *role, now group, random *rand.Rand) {
	members := role.raft.members()
	highest := members.highest()
	if members.len() < 2 || highest < now.count-1 || 2*(now.ready&members).len() <= members.len() || random.IntN(10) > 0 {
		return
	}
	if client.IgnoreNotFound(r.setReady(ctx, role, 0, highest, corev1.ConditionFalse)) == nil {
		role.raft.change(0, 1<<highest)
	}
}

// keepsQuorum reports whether a step down takes no member that runs, or leaves a majority of the members running.
// Pods fail and members come and go by themselves, so it goes by any moment of the request.
func (h history) keepsQuorum(w *write) bool {
	for _, members := range h.raft.between(w.since, h.changes[w.index].before) {
		if h.once(w, w.group, func(g group) bool {
			running := g.ready & members
			return running&w.leaving() == 0 || 2*(running&below(w.to)).len() > members.len()
		}) {
			return true
		}
	}
	return false
}
