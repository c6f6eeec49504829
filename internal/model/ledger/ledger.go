// Package ledger is what Plimsoll must not forget about a role: its stored form, and all that it
// means. It does no I/O.
//
// A [Book] is a stored ledger beside the role's groups. Decisions read it, and [Book.Observe] and
// [Book.Prepare] give the next ledger to store. reserve.go and lone.go say what keeps two writes apart, stop.go
// how a count comes back after a stop, history.go what step rules remember, passes.go how a whole change is carried out,
// and contest.go when to give way to another writer.
//
// +groupName=internal.plimsoll.io
// +versionName=v1alpha1
package ledger

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/plimsoll-io/plimsoll/internal/model/records"
)

// AddToScheme registers the Ledger.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(records.GroupVersion, &Ledger{}, &LedgerList{})
	return nil
}

// format is that of the ledgers which this version writes.
const format = 2

// Ledger is what Plimsoll must not forget about the role of the same name. It has no owner and goes by
// names, so it outlives the role's object and can be restored from a backup. Only Plimsoll writes it.
//
// +kubebuilder:object:root=true
// +kubebuilder:validation:XValidation:rule="has(self.format) || !has(oldSelf.format)",message="a later release of Plimsoll has written this ledger, and this write would drop what it stored; finish the upgrade, or roll the chart back too"
type Ledger struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// format is 2, or absent in a ledger that an earlier release wrote.
	// +optional
	Format int32 `json:"format,omitempty"`

	// groups is the role as the latest reservation saw it, with the reservations of Plimsoll's own writes.
	// +listType=atomic
	// +optional
	Groups []Version `json:"groups,omitempty"`
	// direct holds the reservations of writes that the guard has let pass.
	// +listType=atomic
	// +optional
	Direct []DirectWrite `json:"direct,omitempty"`
	// lone is set while the role's only object may be raised with no reservation.
	// +optional
	Lone *Lone `json:"lone,omitempty"`

	// passes holds the whole changes that the role has judged, and whose writes are still to come.
	// +listType=atomic
	// +optional
	Passes []Pass `json:"passes,omitempty"`
	// driven holds the groups whose autoscaler a pending Helm release adds or removes.
	// +listType=atomic
	// +optional
	Driven []Driven `json:"driven,omitempty"`
	// releases holds what Helm has lately rendered for the role's groups.
	// +listType=atomic
	// +optional
	Releases []Release `json:"releases,omitempty"`

	// earlier holds the counts to come back to after a stop.
	// +listType=atomic
	// +optional
	Earlier []EarlierCount `json:"earlier,omitempty"`

	// seen holds each group as it was last seen, if a step rule needs that.
	// +listType=atomic
	// +optional
	Seen []Seen `json:"seen,omitempty"`
	// lastDown is when any group last moved down.
	// +optional
	LastDown metav1.MicroTime `json:"lastDown,omitzero"`
	// lastUp is when any group last moved up.
	// +optional
	LastUp metav1.MicroTime `json:"lastUp,omitzero"`

	// spent holds the confirmations whose change has been made.
	// +listType=atomic
	// +optional
	Spent []Spent `json:"spent,omitempty"`

	// contests holds the field managers that undo Plimsoll's writes.
	// +listType=atomic
	// +optional
	Contests []Contest `json:"contests,omitempty"`

	// +optional
	Emergency *Emergency `json:"emergency,omitempty"`

	// ignoredAuditUntil is a break-glass time that was too far ahead when it was set. It
	// stays ignored as it draws near.
	// +optional
	IgnoredAuditUntil string `json:"ignoredAuditUntil,omitempty"`

	// roleGone is since when there has been no role of the ledger's name.
	// +optional
	RoleGone metav1.Time `json:"roleGone,omitzero"`
}

// LedgerList is a list of Ledgers.
//
// +kubebuilder:object:root=true
type LedgerList struct { //nolint:revive // the kind's name is fixed
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Ledger `json:"items"`
}

// Version is one version of the object that holds a group.
//
// +kubebuilder:object:generate=true
type Version struct {
	Name            string    `json:"name"`
	UID             types.UID `json:"uid"`
	ResourceVersion string    `json:"resourceVersion"`

	// reserved are counts that Plimsoll may yet write over this version. They mean nothing once
	// the object has another.
	// +listType=atomic
	// +optional
	Reserved []int32 `json:"reserved,omitempty"`
}

// DirectWrite is a write by somebody else that has passed the guard, and may yet be stored.
//
// +kubebuilder:object:generate=true
type DirectWrite struct {
	// holder names the object that is being written.
	Holder string `json:"holder"`
	// resourceVersion is the version that the write would replace. It is empty if the role has no group in the object yet.
	// +optional
	ResourceVersion string `json:"resourceVersion,omitempty"`
	// counts has the new count of each group that the write changes.
	Counts map[string]int32 `json:"counts"`
	// until is when the write can no longer happen.
	Until metav1.Time `json:"until"`
}

// Lone names an object that had all of a role's groups.
//
// +kubebuilder:object:generate=true
type Lone struct {
	UID types.UID `json:"uid"`
	// until is set once its writes must be reserved again. It is when the last that was not can no longer happen.
	// +optional
	Until metav1.MicroTime `json:"until,omitzero"`
}

// EarlierCount is the count of a group while it was running.
type EarlierCount struct {
	Name     string `json:"name"`
	Replicas int32  `json:"replicas"`
	// +optional
	Phase Phase `json:"phase,omitempty"`
	// stop is the kind of stop after which the count is to be restored. It is empty while the group runs.
	// +optional
	Stop Stop `json:"stop,omitempty"`
	// generation is that of the role when it was last seen stopped.
	// +optional
	Generation int64 `json:"generation,omitempty"`
	// holder is the object with the group's count. It is told if the count is left unrestored.
	// +optional
	Holder Holder `json:"holder,omitzero"`
}

// Holder names an object in the ledger's namespace.
type Holder struct {
	APIGroup string `json:"apiGroup"`
	Kind     string `json:"kind"`
	Name     string `json:"name"`
}

// Stop says who stopped a role.
type Stop string

// The kinds of Stop.
const (
	StopBySpec     Stop = "Spec"
	StopByOperator Stop = "Operator"
)

// Seen is a group as it was last seen, with what step rules remember of it.
//
// +kubebuilder:object:generate=true
type Seen struct {
	Name     string `json:"name"`
	Replicas int32  `json:"replicas"`
	// firstOrdinal is a StatefulSet's spec.ordinals.start.
	// +optional
	FirstOrdinal int32 `json:"firstOrdinal,omitempty"`
	// surplus is how many pods have yet to leave after a step down.
	// +optional
	Surplus int32 `json:"surplus,omitempty"`
	// gone is set while the group is not in the role.
	// +optional
	Gone bool `json:"gone,omitempty"`
	// orphaned is the UID of the workload whose deletion leaves the group's pods.
	// +optional
	Orphaned types.UID `json:"orphaned,omitempty"`
	// last is the count that the group had before it went to 0, until it has come back.
	// +optional
	Last int32 `json:"last,omitempty"`
	// members is how many members the product is taken to count in the group, under keepReady: Majority.
	// +optional
	Members int32 `json:"members,omitempty"`
	// +optional
	Unfinished *StepUp `json:"unfinished,omitempty"`
	// +optional
	Granted *Granted `json:"granted,omitempty"`
}

// StepUp is a step up whose replicas have not all been ready.
type StepUp struct {
	// from is the count before it, and members what the product counted then.
	From int32 `json:"from"`
	// +optional
	Members int32 `json:"members,omitempty"`
	// ready is the most pods that have been ready since.
	Ready int32 `json:"ready"`
}

// Granted is a step that may be about to be taken, and whose leaving members the product has dropped.
type Granted struct {
	To int32 `json:"to"`
	// confirmed is set if a person vouches for that, and for the members that left before.
	// +optional
	Confirmed bool `json:"confirmed,omitempty"`
}

// Spent is a confirmation whose change has been made.
type Spent struct {
	Group string `json:"group"`
	// value is the confirmation, such as 5-to-3.
	Value string `json:"value"`
	// unless is set for a removal that the guard has let pass. The confirmation is not spent while
	// the object with this UID is still in the role.
	// +optional
	Unless types.UID `json:"unless,omitempty"`
}

// Contest is a field manager that has undone Plimsoll's writes to a group.
//
// +kubebuilder:object:generate=true
type Contest struct {
	Group   string `json:"group"`
	Manager string `json:"manager"`
	// replicas is the count that the manager insists on.
	Replicas int32 `json:"replicas"`
	// putBacks is how often it has put that count back.
	PutBacks int `json:"putBacks"`
	// backoff is when Plimsoll may try again. It is absent if the manager has let go of the count.
	// +optional
	Backoff metav1.Time `json:"backoff,omitzero"`
	// ends is when the contest is over, if nothing else happens.
	Ends metav1.Time `json:"ends"`
	// generation is that of the role when the latest put-back was stored.
	// +optional
	Generation int64 `json:"generation,omitempty"`
}

// Emergency is the latest emergency floor.
//
// +kubebuilder:object:generate=true
type Emergency struct {
	Replicas int32 `json:"replicas"`
	// ended is when the emergency was taken out of the role.
	// +optional
	Ended *metav1.MicroTime `json:"ended,omitempty"`
}

// find returns the first item that fits, or nil.
func find[T any](items []T, fits func(*T) bool) *T {
	for i := range items {
		if fits(&items[i]) {
			return &items[i]
		}
	}
	return nil
}
