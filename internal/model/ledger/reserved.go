package ledger

import (
	"slices"
	"time"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
)

// This file reads the reservations that reserve.go makes.

// Version returns the version of a group that the latest reservation saw, or nil.
func (l *Ledger) Version(group string) *Version {
	return find(l.Groups, func(v *Version) bool { return v.Name == group })
}

// Reserves reports whether any reservation names a resourceVersion. The ledger may be nil.
func (l *Ledger) Reserves(resourceVersion string) bool {
	return l != nil && (slices.ContainsFunc(l.Groups, func(v Version) bool { return v.ResourceVersion == resourceVersion && len(v.Reserved) > 0 }) ||
		slices.ContainsFunc(l.Direct, func(d DirectWrite) bool { return d.ResourceVersion == resourceVersion }))
}

func (l *Ledger) reservesZero(group string) bool {
	entry := l.Version(group)
	return entry != nil && slices.Contains(entry.Reserved, 0) || slices.ContainsFunc(l.Direct, func(d DirectWrite) bool {
		replicas, changes := d.Counts[group]
		return changes && replicas == 0
	})
}

// ListsSiblings reports whether any write will have to change the ledger, which fails if it came from a cache
// that is behind. The ledger may be nil.
func (l *Ledger) ListsSiblings() bool { return l != nil && len(l.Groups) > 1 }

// reservedByPlimsoll lists the counts that Plimsoll's own writes may yet give this version of a group.
func (b *Book) reservedByPlimsoll(g *workloads.Group) []int32 {
	for _, entry := range b.reserving {
		if entry.Name == g.Name && entry.ResourceVersion == g.Holder.ResourceVersion && entry.UID == g.Holder.UID {
			return entry.Reserved
		}
	}
	return nil
}

// BeingWritten lists the groups for which Plimsoll has an open reservation of its own.
func (b *Book) BeingWritten() (groups []*workloads.Group) {
	for _, entry := range b.reserving {
		if g := b.groups.Group(entry.Name); g != nil && len(b.reservedByPlimsoll(g)) > 0 {
			groups = append(groups, g)
		}
	}
	return groups
}

// versionOf is the resourceVersion of an object, or "" if the role has no group in it.
func (b *Book) versionOf(holder string) string {
	// Most groups have their object's name, which spares a search through a large role.
	if g := b.groups.Group(holder); g != nil && g.Holder.Name == holder {
		return g.Holder.ResourceVersion
	}
	for _, g := range b.groups.AllGroups() {
		if g.Holder.Name == holder {
			return g.Holder.ResourceVersion
		}
	}
	return ""
}

// openDirect lists the direct writes that may yet happen.
func (b *Book) openDirect() []DirectWrite {
	return slices.DeleteFunc(slices.Clone(b.stored.Direct), func(d DirectWrite) bool {
		if !b.now.Before(d.Until.Time) {
			return true
		} else if d.ResourceVersion != "" {
			return d.ResourceVersion != b.versionOf(d.Holder)
		}
		for group := range d.Counts {
			if b.groups.Group(group) != nil {
				return true
			}
		}
		return false
	})
}

func (b *Book) hasExpired() bool {
	return slices.ContainsFunc(b.stored.Direct, func(d DirectWrite) bool { return !b.now.Before(d.Until.Time) })
}

// Expiries says how long it is until each direct reservation and each pass runs out.
func (b *Book) Expiries() (waits []time.Duration) {
	for _, d := range b.stored.Direct {
		waits = append(waits, d.Until.Sub(b.now))
	}
	for _, p := range b.stored.Passes {
		waits = append(waits, p.Until.Sub(b.now))
	}
	return waits
}

// Reserved gives the counts that writes in flight may yet give each group, also one that is being created. It
// leaves out writes to the object ownHolder: of the writes to one version of an object, only one can succeed.
func (b *Book) Reserved(ownHolder string) map[string][]int32 {
	reserved := map[string][]int32{}
	for _, g := range b.BeingWritten() {
		if g.Holder.Name != ownHolder {
			reserved[g.Name] = slices.Clone(b.reservedByPlimsoll(g))
		}
	}
	for _, d := range b.openDirect() {
		for group, replicas := range d.Counts {
			if d.Holder != ownHolder {
				reserved[group] = append(reserved[group], replicas)
			}
		}
	}
	for _, s := range b.promised() {
		if g := b.groups.Group(s.Group); g == nil && s.Group != ownHolder || g != nil && g.Holder.Name != ownHolder {
			reserved[s.Group] = append(reserved[s.Group], s.To)
		}
	}
	return reserved
}

// InFlight reports whether any write may yet change a group.
func (b *Book) InFlight(g *workloads.Group) bool {
	return len(b.reservedByPlimsoll(g)) > 0 || slices.ContainsFunc(b.openDirect(), func(d DirectWrite) bool {
		_, changes := d.Counts[g.Name]
		return changes
	})
}

// Fits reports whether the groups may be decided on beside this ledger. Those that were read live always
// may: if one is older than the ledger has seen it, then etcd has been restored. Those from a cache must be
// no older, and show nothing that only a live read can settle.
func (b *Book) Fits(live, stopped bool) bool {
	if live {
		return true
	}
	groups := b.groups.AllGroups()
	for _, seen := range b.stored.Groups {
		// The versions of two objects say nothing of each other.
		if g := b.groups.Group(seen.Name); g == nil || g.Holder.UID != seen.UID || workloads.Older(g.Holder.ResourceVersion, seen.ResourceVersion) {
			return false
		}
	}
	// A ledger without groups is that of a lone one. The cache may still have a sibling that is gone.
	sameGroups := len(b.stored.Groups) == len(groups) || len(b.stored.Groups) == 0 && len(workloads.Holders(groups)) < 2
	// The cache may have missed a stop that has begun again, or the write of a reservation that has run out.
	resumed := !stopped && slices.ContainsFunc(b.stored.Earlier, EarlierCount.isPending)
	return sameGroups && !resumed && !b.hasExpired()
}
