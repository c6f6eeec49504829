package workloads

import (
	"cmp"
	"strings"
)

// Group is one count that roles bound. It is shared, and never changed once made.
type Group struct {
	// Name is unique among the groups of a role, and is the name of the group's Scaler.
	Name     string
	Replicas int32
	// Holder is the object that the count is read from. Every write is conditional on its version.
	Holder *Workload
	// Entry is where the holder has the count. It is nil if the count is the holder's /scale.
	Entry *Entry
	// Runner is the workload that runs the group's pods, and RunBy its key. For an Entry, the first
	// is nil if there is none, and the second is zero if the role does not say.
	Runner *Workload
	RunBy  Key
	// OwnName is the name that the role would give an Entry, where an older role has given it Name.
	OwnName string
	// Nameless is set if the group could not have the name that its role gives it, and so has no Scaler.
	Nameless bool
}

// Whole returns the group that is all of a workload. Its count is written through /scale.
func Whole(w *Workload) *Group {
	return &Group{Name: w.Name, Replicas: w.Replicas, Holder: w, Runner: w, RunBy: w.Key()}
}

// Key tells the counts of one object apart. It is empty if the object has one.
func (g *Group) Key() string { return cmp.Or(g.Entry, &Entry{}).Key }

// Field is the path of the count in the holder, as a manifest's author would write it.
func (g *Group) Field() string {
	if g.Entry != nil {
		return g.Entry.String()
	}
	return strings.Join(g.Holder.Kind.ReplicasPath, ".")
}

// Scalable reports whether a Scaler could stand for the group.
func (g *Group) Scalable() bool { return g.RunBy != Key{} && !g.Nameless }

// Same reports whether two groups are one count, though perhaps at different times.
func (g *Group) Same(other *Group) bool {
	return g.Name == other.Name && g.Holder.Key() == other.Holder.Key()
}

// In returns the group as another version of its holder has it, or nil if that has no such entry.
func (g *Group) In(holder *Workload) *Group {
	if holder == nil {
		return nil
	} else if g.Entry == nil {
		return Whole(holder)
	}
	e := holder.entriesOf(g.Entry.Counts).byKey[g.Entry.Key]
	if e == nil {
		return nil
	}
	next := *g
	next.Holder, next.Entry, next.Replicas = holder, e, e.Replicas
	return &next
}

// Names lists the names of groups.
func Names(groups []*Group) []string {
	names := make([]string, len(groups))
	for i, g := range groups {
		names[i] = g.Name
	}
	return names
}

// Holders lists the objects that hold some groups, each once.
func Holders(groups []*Group) (holders []*Workload) {
	for _, g := range groups {
		// The groups of one object are always next to each other.
		if len(holders) == 0 || holders[len(holders)-1].Key() != g.Holder.Key() {
			holders = append(holders, g.Holder)
		}
	}
	return holders
}

// Driver is the range of the autoscaler that drives a group.
type Driver struct {
	Min int32 `json:"minReplicas"`
	Max int32 `json:"maxReplicas"`
}
