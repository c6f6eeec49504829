// Package constraints decides which replica counts are granted.
//
// It is pure: callers gather a [State] and ask [State.Decide] about one group. Nothing here
// trusts its input to be valid. Whatever the bounds say, no answer raises a count past a limit.
package constraints

import (
	"fmt"
	"math"
	"time"
)

// Unlimited is the limit of a count that has none.
const Unlimited = math.MaxInt32

// State is everything that a decision depends on.
type State struct {
	// Roles holds every role that selects the group in question, each with all its groups.
	// A group has the same name in each of its roles.
	Roles []Role
	// MaxReplicas is the cluster's cap on each group, or 0 for none. It never breaks a floor.
	MaxReplicas int32
	// Now is the time that intervals are measured against.
	Now time.Time
}

// Role bounds the sum of its groups.
type Role struct {
	Name string
	// Explanation is quoted when a bound without one of its own decides.
	Explanation string
	Groups      []Group
	// Floors and Limits hold for the sum. The strictest wins.
	Floors, Limits []Bound
	// EmergencyFloor is a temporary floor on the sum.
	EmergencyFloor int32
	// Stopped makes the floor and the limit of every group 0.
	Stopped bool
	// StopUnknown, if not empty, says why it is not known whether the role is stopped.
	// StopHeld is set if that is the work of HoldStop.
	StopUnknown string
	StopHeld    bool
	// Departed is how many members the product is taken to count in groups that are gone.
	Departed int32
	// Down and Up say how the groups' counts may move.
	Down, Up StepRules
	// Product is what the product says of itself, for the step rules that ask it.
	Product Product
	// ConfirmRemoval makes the removal of a group need a confirmation.
	ConfirmRemoval bool
	// Audit suspends all the role's rules but its stop and its emergency.
	Audit bool
	// ExemptUsers are those for whom the role is under Audit. ExemptAutoscalers frees autoscalers of all but its stop and its emergency.
	ExemptUsers       []string
	ExemptAutoscalers bool
	// Passed is set if the role has judged a whole change, of which the request is a part. That lifts its bounds and its
	// rules, but for its stop and the rules that read the Moment.
	Passed bool
}

// Group is one workload of a role.
type Group struct {
	Name string
	// Replicas is the desired count now.
	Replicas int32
	// Reserved are counts that writes in flight may yet give the group. Towards its
	// siblings it counts as the least favourable of them all.
	Reserved []int32
	// Floors and Limits hold for this group alone.
	Floors, Limits []Bound
	// Forbidden, if set, says where the role forbids autoscaling the group.
	Forbidden *Bound
	// InDoubt is set if it is not known whether the group is in the role. The role's stop and its
	// emergency leave it alone.
	InDoubt bool
	// Confirmed is the change that a person has confirmed, if it is not spent.
	Confirmed *Confirmation
	// Moved is how far the request in question changes this group besides, if it is a sibling.
	// Replicas has that change in it.
	Moved int32
	// Started takes the place of Moved if the request starts the group from 0, which is a step only in a role that runs.
	Started int32
	// Removed is set if that request removes the group, which comes last. So it counts toward limits, and not toward floors.
	Removed bool
	// Updating, if not empty, says what the workload's controller has left to do. Unready says
	// which pods are amiss by the workload's status, and counts only while Pods is nil.
	Updating, Unready string
	// Departing, if not empty, says that the pods which an earlier step took have yet to leave.
	Departing string
	Past      Past
	// Established is set if the group is older than an install or a restore takes.
	Established bool
	// DeletesVolumes is set if a step down deletes the volumes of the pods that leave, and
	// RemovalDeletesVolumes if deleting the group does.
	DeletesVolumes, RemovalDeletesVolumes bool
	// Pods is nil until the pods have been read. A Decision says if it needed them.
	Pods *Pods
}

// Confirmation says that a person means exactly one change.
type Confirmation struct{ From, To int32 }

// String gives the confirmation as its annotation has it.
func (c Confirmation) String() string { return fmt.Sprintf("%d-to-%d", c.From, c.To) }

// Bound is one floor or hard limit.
type Bound struct {
	Value int32
	// Unknown, if not empty, says why there is no Value. An unknown floor forbids going
	// below the current count, and an unknown limit going above it.
	Unknown string
	// Follows is set if the value follows another object, and so may change at any moment.
	Follows bool
	// Source says where the bound was declared, for people to read.
	Source      string
	Explanation string
}

// Reason names the rule that decided a refusal.
type Reason string

// The reasons of a refusal. Only the guard gives ReasonAutoscalingForbidden.
const (
	ReasonFloor                Reason = "Floor"
	ReasonHardLimit            Reason = "HardLimit"
	ReasonClusterLimit         Reason = "ClusterLimit"
	ReasonEmergency            Reason = "Emergency"
	ReasonStopped              Reason = "Stopped"
	ReasonBoundsUnknown        Reason = "BoundsUnknown"
	ReasonAutoscalingForbidden Reason = "AutoscalingForbidden"
	ReasonWouldDeleteVolumes   Reason = "WouldDeleteVolumes"
)

// The reasons of step rules, and of a removal.
const (
	ReasonDirection   Reason = "Direction"
	ReasonUnconfirmed Reason = "Unconfirmed"
	ReasonNotViaScale Reason = "NotViaScale"
	ReasonMaxStep     Reason = "MaxStep"
	ReasonInterval    Reason = "Interval"
	ReasonUnsettled   Reason = "Unsettled"
	ReasonKeepReady   Reason = "KeepReady"
	ReasonLeaveWhen   Reason = "LeaveWhen"
	ReasonOnlyIf      Reason = "OnlyIf"
	ReasonRemoval     Reason = "Removal"
)

// span is the least and the most that the group may turn out to have.
func (g Group) span() (low, high int64) {
	low, high = int64(g.Replicas), int64(g.Replicas)
	for _, count := range g.Reserved {
		low, high = min(low, int64(count)), max(high, int64(count))
	}
	return low, high
}

func (r Role) group(name string) *Group {
	for i := range r.Groups {
		if r.Groups[i].Name == name {
			return &r.Groups[i]
		}
	}
	return nil
}

func (s State) replicas(group string) int32 {
	for _, role := range s.Roles {
		if g := role.group(group); g != nil {
			return g.Replicas
		}
	}
	return 0
}

// count brings the result of 64-bit arithmetic back to a replica count.
func count(n int64) int32 {
	return int32(min(max(n, 0), Unlimited))
}
