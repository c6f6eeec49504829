package constraints

import (
	"fmt"
	"slices"
	"strings"
	"time"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// StepRules say how a role's counts may move in one direction. The zero value holds nothing back,
// and is compared with ==.
type StepRules struct {
	// Never forbids every step, and OnlyConfirmed every one that is not confirmed.
	Never, OnlyConfirmed bool
	// ViaScale is OnlyConfirmed for a step down that is an Edit, and leaves any replicas.
	ViaScale bool
	// MaxStep is the most replicas that one request may move, or 0 for any number.
	MaxStep int32
	// Interval is the least time after Last, which is when any group last moved this way.
	Interval time.Duration
	Last     time.Time
	// WhenSettled holds a step back while any group of the role is not settled.
	WhenSettled bool
	// OnlyIf makes the role's Product.OnlyIf count.
	OnlyIf bool
	// The rest is only for steps down. KeepFloor and KeepMajority say how many ready pods must
	// stay. Members takes the majority of Product.Members, and LeaveWhen makes each pod's Stays count.
	KeepFloor, KeepMajority, Members, LeaveWhen bool
}

// Input is something that step rules read besides counts. Callers gather it only for a role that needs it.
type Input int

// The inputs, which can be combined with |.
const (
	// InputPods is Pods of every group, and InputOwnPods that of the group in question. Only a step down reads them.
	InputPods Input = 1 << iota
	InputOwnPods
	// InputRollout is a group's Updating and Unready.
	InputRollout
	// InputLastStep is StepRules.Last, and a group's Departing.
	InputLastStep
	// InputConditions is the role's Product.OnlyIf.
	InputConditions
)

// Moment is the inputs that may be different by the time that a write is made.
const Moment = InputPods | InputOwnPods | InputRollout | InputConditions

// stepRule is all that the rest of Plimsoll knows of a step rule.
type stepRule struct {
	// field is its name under scaleDown and scaleUp.
	field  string
	reason Reason
	// lifted is set if a confirmation lifts the rule, and waits if waiting can satisfy it.
	lifted, waits bool
	// last is set if the rule judges the step that all the others leave.
	last  bool
	reads Input
	// take copies the rule from the API, and returns its value as people write it.
	take func(spec plimsoll.StepRules, r *StepRules) string
	// apply gives the furthest count that the rule allows as Effective, and the cause as Why.
	apply func(*step) Term
}

// stepRules lists every step rule. Of several that hold a count at the same place, the first is the cause.
var stepRules = []stepRule{
	{field: "allow", reason: ReasonDirection, apply: never,
		take: func(spec plimsoll.StepRules, r *StepRules) string {
			r.Never = spec.Allow == plimsoll.AllowNever
			return string(spec.Allow)
		}},
	{field: "allow", reason: ReasonUnconfirmed, lifted: true, apply: onlyConfirmed,
		take: func(spec plimsoll.StepRules, r *StepRules) string {
			r.OnlyConfirmed = spec.Allow == plimsoll.AllowConfirmed
			return string(spec.Allow)
		}},
	{field: "allow", reason: ReasonNotViaScale, lifted: true, apply: viaScale,
		take: func(spec plimsoll.StepRules, r *StepRules) string {
			r.ViaScale = spec.Allow == plimsoll.AllowViaScale
			return string(spec.Allow)
		}},
	{field: "keepReady", reason: ReasonKeepReady, waits: true, reads: InputPods, apply: keepReady,
		take: func(spec plimsoll.StepRules, r *StepRules) string {
			r.KeepFloor, r.KeepMajority = spec.KeepReady == plimsoll.KeepReadyFloor, spec.KeepReady == plimsoll.KeepReadyMajority
			if r.Members = spec.Members != ""; r.Members {
				return "Majority of " + spec.Members
			}
			return string(spec.KeepReady)
		}},
	{field: "leaveWhen", reason: ReasonLeaveWhen, waits: true, reads: InputOwnPods, apply: leaveWhen,
		take: func(spec plimsoll.StepRules, r *StepRules) string {
			r.LeaveWhen = spec.LeaveWhen != ""
			return spec.LeaveWhen
		}},
	{field: "whenSettled", reason: ReasonUnsettled, lifted: true, waits: true, reads: InputPods | InputRollout, apply: whenSettled,
		take: func(spec plimsoll.StepRules, r *StepRules) string {
			r.WhenSettled = spec.WhenSettled
			return "true"
		}},
	{field: "interval", reason: ReasonInterval, lifted: true, waits: true, reads: InputLastStep, apply: waitOutInterval,
		take: func(spec plimsoll.StepRules, r *StepRules) string {
			r.Interval = max(orZero(spec.Interval).Duration, 0)
			return r.Interval.String()
		}},
	{field: "maxStep", reason: ReasonMaxStep, lifted: true, waits: true, apply: maxStep,
		take: func(spec plimsoll.StepRules, r *StepRules) string {
			r.MaxStep = max(orZero(spec.MaxStep), 0)
			return fmt.Sprint(r.MaxStep)
		}},
	{field: "onlyIf", reason: ReasonOnlyIf, lifted: true, waits: true, last: true, reads: InputConditions, apply: onlyIf,
		take: func(spec plimsoll.StepRules, r *StepRules) string {
			var rules []string
			for _, condition := range spec.OnlyIf {
				rules = append(rules, condition.Rule)
			}
			r.OnlyIf = len(rules) > 0
			return strings.Join(rules, "; ")
		}},
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// in reports whether some rules have this one.
func (rule stepRule) in(r StepRules) bool {
	without := r
	rule.take(plimsoll.StepRules{}, &without)
	return without != r
}

// StepRulesOf converts a role's scaleDown or scaleUp, which may be nil.
func StepRulesOf(spec *plimsoll.StepRules) (r StepRules) {
	for i := 0; spec != nil && i < len(stepRules); i++ {
		stepRules[i].take(*spec, &r)
	}
	return r
}

// Paces reports whether the rules restrict a step that comes through /scale. Only then is there a use for a group's Past.
func (r StepRules) Paces() bool {
	r.ViaScale = false
	return r != StepRules{}
}

// Paces reports whether either of a role's directions does.
func Paces(spec *plimsoll.ScalingRoleSpec) bool {
	return StepRulesOf(spec.ScaleDown).Paces() || StepRulesOf(spec.ScaleUp).Paces()
}

// Declared calls yield with the field and the value of each rule in a scaleDown or scaleUp.
func Declared(spec *plimsoll.StepRules, yield func(field, value string)) {
	r := StepRulesOf(spec)
	for _, rule := range stepRules {
		if rule.in(r) {
			yield(rule.field, rule.take(*spec, &StepRules{}))
		}
	}
}

// Reads reports whether any of the rules reads one of some inputs.
func (r StepRules) Reads(inputs Input) bool {
	return r != StepRules{} && slices.ContainsFunc(stepRules, func(rule stepRule) bool { return rule.reads&inputs != 0 && rule.in(r) })
}

// Without leaves out the rules that read one of some inputs.
func (r StepRules) Without(inputs Input) StepRules {
	for _, rule := range stepRules {
		if rule.reads&inputs != 0 {
			rule.take(plimsoll.StepRules{}, &r)
		}
	}
	return r
}

// Reasons lists every reason that a refusal can have.
func Reasons() []Reason {
	reasons := []Reason{
		ReasonFloor, ReasonHardLimit, ReasonClusterLimit, ReasonEmergency, ReasonStopped, ReasonBoundsUnknown,
		ReasonAutoscalingForbidden, ReasonWouldDeleteVolumes, ReasonRemoval,
	}
	for _, rule := range stepRules {
		reasons = append(reasons, rule.reason)
	}
	return reasons
}
