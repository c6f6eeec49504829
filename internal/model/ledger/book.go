package ledger

import (
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// ErrStale means that what was read is not good enough to act on, and that nothing was done. The
// caller reads everything live, and tries again.
var ErrStale = errors.New("the role has changed since it was read")

// Groups are the groups of a role. They must not have been read before its ledger was.
type Groups interface {
	AllGroups() []*workloads.Group
	// Group returns the group of a name, or nil.
	Group(name string) *workloads.Group
}

// Book is a role's ledger beside the role's groups, at one moment.
type Book struct {
	stored *Ledger
	// reserving holds those of its Groups that have a reservation.
	reserving []Version
	role      *plimsoll.ScalingRole
	groups    Groups
	now       time.Time
}

// Open returns the Book of a role. stored is nil if the role has no ledger.
func Open(stored *Ledger, role *plimsoll.ScalingRole, groups Groups, now time.Time) *Book {
	if stored == nil {
		stored = &Ledger{ObjectMeta: metav1.ObjectMeta{Namespace: role.Namespace, Name: role.Name}, Format: format}
	}
	b := &Book{role: role, groups: groups, now: now}
	b.Saved(stored)
	return b
}

// Stored is the ledger that the Book reads. It must not be changed.
func (b *Book) Stored() *Ledger { return b.stored }

// Differs reports whether a ledger needs storing.
func (b *Book) Differs(next *Ledger) bool {
	return next != b.stored && (len(next.Direct) != len(b.stored.Direct) || !equality.Semantic.DeepEqual(next, b.stored))
}

// OnlyBegins reports whether next is the role's first ledger, and holds nothing but what has been seen of the groups.
// A view from the cache is good enough for that, since it shows what a live one did a moment ago.
func (b *Book) OnlyBegins(next *Ledger) bool {
	rest := *next
	rest.Seen = nil
	return b.stored.ResourceVersion == "" && !b.Differs(&rest)
}

// Saved moves the Book on to a ledger that has just been stored.
func (b *Book) Saved(next *Ledger) {
	b.stored, b.reserving = next, nil
	for _, entry := range next.Groups {
		if len(entry.Reserved) > 0 {
			b.reserving = append(b.reserving, entry)
		}
	}
}

// Next returns a copy to change and store, in today's format.
func (l *Ledger) Next() *Ledger {
	next := l.DeepCopy()
	next.Format, next.OwnerReferences = format, nil
	return next
}

// Facts are what the evaluation of a role has found, besides its groups.
type Facts struct {
	// Live is set if nothing came from a cache.
	Live bool
	// Stop says who has stopped the role, if anybody, and StopUnknown is set if that is not known.
	Stop        Stop
	StopUnknown bool
	// HasLimit is set if the role has a hard limit on the sum, and Audit if that is suspended.
	HasLimit, Audit bool
	// LastDown and LastUp are the result of LastSteps. ReadsLastStep is set if a rule needs them.
	ReadsLastStep    bool
	LastDown, LastUp time.Time
	EmergencyFloor   int32
	// AuditIgnored is set if the role has a break-glass time that has no effect.
	AuditIgnored bool
	// Of describes one of the role's groups.
	Of func(group string) GroupFacts
}

// GroupFacts describe a group under all its roles.
type GroupFacts struct {
	// InDoubt is set if it is not known whether the group is in this role.
	InDoubt bool
	// MayBeStopped is set if any of its roles is stopped, or is not known to run.
	MayBeStopped bool
	Forbidden    bool
	// Restored is set if its earlier count could be restored now, and that would not raise it.
	Restored bool
}

// Observe returns the ledger with all that a live view has to tell it. The leader stores that after
// every change, and Prepare before every write. So nothing depends on which of the two comes first,
// or on a process that stays alive between them.
func (b *Book) Observe(f Facts) *Ledger {
	next := b.stored.Next()
	next.RoleGone = metav1.Time{}
	b.noteStops(next, f)
	b.noteEmergency(next, f)
	b.noteSteps(next, f)
	b.noteConfirmations(next)
	b.noteLone(next)
	next.Passes = b.OpenPasses()
	next.EndDriven(func(d Driven) bool { return !b.now.Before(d.Until.Time) })
	// A longer value is no time, and is ignored without being remembered.
	next.IgnoredAuditUntil = ""
	if value := b.role.Annotations[plimsoll.AuditUntilAnnotation]; f.AuditIgnored && len(value) <= 64 {
		next.IgnoredAuditUntil = value
	}
	if b.hasExpired() {
		b.keepOpen(next, false)
	}
	return next
}

// IgnoresAuditUntil reports whether a break-glass time was too far ahead when it was set.
func (b *Book) IgnoresAuditUntil(value string) bool { return value == b.stored.IgnoredAuditUntil }

// restoreTime is how long the objects of a backup may take to come back.
const restoreTime = 10 * time.Minute

// AwaitsBackup says for how long a role's first ledger is better not created, or gives 0. A backup's
// ledger cannot be restored over it, and may know what a group at 0 had, or that a confirmation is spent.
func (b *Book) AwaitsBackup(next *Ledger) time.Duration {
	hasNews := next.Emergency != nil || next.IgnoredAuditUntil != "" || len(next.Contests)+len(next.Spent)+len(next.Driven) > 0 || next.Owes()
	mayHavePast := func(g *workloads.Group) bool { return g.Replicas == 0 || g.Confirmation() != nil }
	if b.stored.ResourceVersion != "" || hasNews || !slices.ContainsFunc(b.groups.AllGroups(), mayHavePast) {
		return 0
	}
	return max(b.role.CreationTimestamp.Add(restoreTime).Sub(b.now), 0)
}

// keptWithoutRole is how long a ledger that knows something about a group waits for its role to come back.
const keptWithoutRole = 30 * 24 * time.Hour

// WithoutRole returns the ledger to store once its role has gone, and until when to keep it.
func (l *Ledger) WithoutRole(now time.Time) (next *Ledger, until time.Time) {
	next = l.Next()
	if next.RoleGone.IsZero() {
		next.RoleGone = metav1.NewTime(now)
	}
	next.Earlier = slices.DeleteFunc(next.Earlier, func(e EarlierCount) bool { return !e.isOwed() })
	for i, e := range next.Earlier {
		// A later role could not tell whether the operator's stop had ended before it was registered.
		if e.Stop == StopByOperator {
			next.Earlier[i].Phase = Left
		}
	}
	if len(next.Earlier)+len(next.Spent)+len(next.Seen)+len(next.Annotations[notesAnnotation]) > 0 {
		return next, next.RoleGone.Add(keptWithoutRole)
	}
	for _, d := range next.Direct {
		if d.Until.After(until) {
			until = d.Until.Time
		}
	}
	return next, until
}

func (b *Book) noteEmergency(next *Ledger, f Facts) {
	switch declared := b.role.Spec.Emergency; {
	case declared != nil:
		next.Emergency = &Emergency{Replicas: declared.Replicas}
	case f.EmergencyFloor == 0:
		next.Emergency = nil
	case next.Emergency.Ended == nil:
		// What fades is the count that the emergency reached.
		next.Emergency = &Emergency{Replicas: f.EmergencyFloor, Ended: &metav1.MicroTime{Time: b.now}}
	}
}

// FadingFloor is the floor that an emergency has left: 5% less, rounded down, for each period since
// it ended. That depends on nothing else, so every replica agrees on it. It falls again after next.
func (b *Book) FadingFloor(period time.Duration) (floor int32, next time.Duration) {
	past := b.stored.Emergency
	// A role that has never been edited has had no emergency. This one was an earlier role's.
	if past == nil || b.role.Generation == 1 {
		return 0, 0
	} else if past.Ended == nil {
		return past.Replicas, 0
	}
	left, since := int64(past.Replicas), b.now.Sub(past.Ended.Time)
	for steps := since / period; steps > 0 && left > 0; steps-- {
		left = left * 95 / 100
	}
	return int32(left), period - since%period
}
