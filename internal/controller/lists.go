package controller

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/plimsoll-io/plimsoll/internal/model/list"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// side is one of the two configurations, and so one of the two lists.
type side int

const (
	validating side = iota
	mutating
)

// split gives the entries for each side.
func split(entries []list.Entry) (sides [2][]list.Entry) {
	for _, e := range entries {
		if e.Clamp {
			sides[mutating] = append(sides[mutating], e)
		} else {
			sides[validating] = append(sides[validating], e)
		}
	}
	return sides
}

// byRole holds the entries on one list of each role that has any.
type byRole map[types.NamespacedName][]list.Entry

// written is what the leader knows of the list in one configuration.
type written struct {
	// entries is nil until the leader has seen its own list there.
	entries byRole
	leftOut map[list.ID]int
	// failure says why the latest write has failed.
	failure string
}

// lists sets what the roles want on the lists beside what has been written. listing says the first, keeper the
// second, and a role's status compares them.
type lists struct {
	mu sync.Mutex
	// generations has every role that has been evaluated.
	generations map[types.NamespacedName]int64
	wanted      [2]byRole
	// versions counts the changes to wanted, and wake tells keeper of one.
	versions [2]int
	wake     func(side)
	written  [2]written
}

func newLists() *lists {
	return &lists{generations: map[types.NamespacedName]int64{}, wanted: [2]byRole{{}, {}}, wake: func(side) {}}
}

func (l *lists) onChange(wake func(side)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wake = wake
}

func (l *lists) knows(role types.NamespacedName, generation int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	known, ok := l.generations[role]
	return ok && known == generation
}

func (l *lists) want(role types.NamespacedName, generation int64, entries []list.Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.generations[role] = generation
	for s, entries := range split(entries) {
		if reflect.DeepEqual(l.wanted[s][role], entries) {
			continue
		} else if l.wanted[s][role] = entries; entries == nil {
			delete(l.wanted[s], role)
		}
		l.versions[s]++
		l.wake(side(s))
	}
}

func (l *lists) forget(role types.NamespacedName) {
	l.want(role, 0, nil)
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.generations, role)
}

// hasAll reports whether all of some roles have been evaluated.
func (l *lists) hasAll(roles []*plimsoll.ScalingRole) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !slices.ContainsFunc(roles, func(role *plimsoll.ScalingRole) bool {
		_, known := l.generations[types.NamespacedName{Namespace: role.Namespace, Name: role.Name}]
		return !known
	})
}

// since gives what is wanted on one list, or nil if that is still of some version.
func (l *lists) since(s side, version int) (byRole, int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.versions[s] == version {
		return nil, version
	}
	return maps.Clone(l.wanted[s]), l.versions[s]
}

// note changes what is known to be written, and returns the roles for which that may make a difference.
func (l *lists) note(s side, edit func(*written)) (roles []types.NamespacedName) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.written[s]
	edit(&l.written[s])
	after := l.written[s]
	// The status of a role with no entries waits for no list.
	all := before.failure != after.failure || !maps.Equal(before.leftOut, after.leftOut)
	for role := range l.wanted[s] {
		if all || !reflect.DeepEqual(before.entries[role], after.entries[role]) {
			roles = append(roles, role)
		}
	}
	return roles
}

// condition is the Guarded condition of a role that has some entries, or nil if they are all written. known is false
// while a new leader has yet to look at the list.
func (l *lists) condition(role types.NamespacedName, entries []list.Entry) (_ *metav1.Condition, known bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for s, entries := range split(entries) {
		written, without := l.written[s], "The role is not held while Plimsoll is down"
		if side(s) == mutating {
			without = "Writes are denied where they should be clamped"
		}
		switch i := slices.IndexFunc(entries, func(e list.Entry) bool { _, out := written.leftOut[e.ID]; return out }); {
		case entries == nil:
		case i >= 0:
			return unguarded(plimsoll.ReasonListFull, fmt.Sprintf("%s, because the list has no room for %s. It holds %d bytes, of which namespace %s has a share of %d. "+
				"Put roles that can do without it under Audit, or delete them.", without, entries[i].Name, list.Capacity, role.Namespace, written.leftOut[entries[i].ID])), true
		case reflect.DeepEqual(written.entries[role], entries):
		case written.failure != "":
			return unguarded(plimsoll.ReasonNotListed, without+", because the list could not be written: "+written.failure), true
		default:
			return &metav1.Condition{
				Type: plimsoll.ConditionGuarded, Status: metav1.ConditionUnknown, Reason: plimsoll.ReasonListing,
				Message: "Direct writes reach the guard. The role's groups and bounds are on their way to the list.",
			}, written.entries != nil
		}
	}
	return nil, true
}
