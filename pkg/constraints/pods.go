package constraints

// This file has the step rules that look at pods.

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
)

// Pods are the pods of a group.
type Pods struct {
	// Unknown, if not empty, says why they could not be read.
	Unknown string
	// Ordered is set for a StatefulSet, which keeps the pods with an Index below its count. Of any
	// other kind it is assumed that ready pods go first.
	Ordered bool
	Items   []Pod
}

// Pod is what step rules need to know of a pod.
type Pod struct {
	Name string
	// Index is the ordinal, counted from the StatefulSet's first.
	Index                         int32
	Scheduled, Ready, Terminating bool
	// Warming is set while a ready pod has not been so for its workload's minReadySeconds.
	Warming bool
	// Unschedulable is set once the scheduler has found no node for the pod.
	Unschedulable bool
	// Stays, if not empty, says why the role's leaveWhen does not let the pod go.
	Stays string
	// Asks is set if leaveWhen has read an answer, or tried to. Down is set if that was the pod's own, and it does not run.
	Asks, Down bool
	// Silent, if not empty, says what the pod did in place of answering the role's probe.
	Silent string
}

func (p Pod) serves() bool { return p.Ready && !p.Terminating }

func (p Pod) within(replicas int32) bool { return p.Index >= 0 && p.Index < replicas }

func (p *Pods) count(keep func(Pod) bool) (n int64) {
	for _, pod := range p.Items {
		if keep(pod) {
			n++
		}
	}
	return n
}

// readyAt is how many ready pods stay if the group has a count.
func (p *Pods) readyAt(replicas int32) int64 {
	if p.Ordered {
		return p.count(func(pod Pod) bool { return pod.serves() && pod.within(replicas) })
	}
	leaving := p.count(func(pod Pod) bool { return !pod.Terminating }) - int64(replicas)
	return max(p.count(Pod.serves)-max(leaving, 0), 0)
}

// keepingReady is the least count that takes away no ready pod, if the others go first.
func (p *Pods) keepingReady(replicas int32) (least int32) {
	if !p.Ordered {
		return count(p.count(Pod.serves))
	}
	for _, pod := range p.Items {
		if pod.serves() && pod.within(replicas) {
			least = max(least, pod.Index+1)
		}
	}
	return least
}

// occupied is the least count that takes away no pod which has a node.
func (p *Pods) occupied(replicas int32) (least int32) {
	if !p.Ordered {
		// A ReplicaSet takes unscheduled pods first. Assuming otherwise here would keep a
		// Deployment from ever undoing a scale-up.
		return count(p.count(func(pod Pod) bool { return pod.Scheduled && !pod.Terminating }))
	}
	for _, pod := range p.Items {
		if pod.Scheduled && pod.within(replicas) {
			least = max(least, pod.Index+1)
		}
	}
	return least
}

// amiss names a pod that keeps a group from being settled at a count, or returns "".
func (p *Pods) amiss(group string, replicas int32) string {
	for _, pod := range p.Items {
		switch {
		case pod.Terminating || p.Ordered && !pod.within(replicas):
			return "pod " + pod.Name + " is leaving"
		case !pod.Ready:
			return "pod " + pod.Name + " is not ready"
		case pod.Warming:
			return "pod " + pod.Name + " has not been ready for its minReadySeconds"
		}
	}
	if len(p.Items) != int(replicas) {
		return fmt.Sprintf("%s has %d pods for a count of %d", group, len(p.Items), replicas)
	}
	return ""
}

// before is the group's count before the request in question.
func (g *Group) before() int32 { return count(int64(g.Replicas) - int64(g.Moved)) }

// unreadable holds a step down back if a rule reads pods that are not known.
func (s *step) unreadable(reads Input) (Term, bool) {
	for i := range s.role.Groups {
		g, why := &s.role.Groups[i], "they have not been read"
		switch {
		case !s.down(), reads&InputPods == 0 && (reads&InputOwnPods == 0 || g != s.group):
			continue
		case g.Pods == nil:
			s.needsPods = true
		case g.Pods.Unknown == "":
			continue
		default:
			why = g.Pods.Unknown
		}
		return Term{Effective: s.from, lasting: true, Why: fmt.Sprintf("role %s needs to see the pods of %s, but %s", s.role.Name, g.Name, why)}, true
	}
	return Term{}, false
}

func whenSettled(s *step) Term {
	t, held := s.oneAtATime()
	if !held {
		t = s.unsettled()
	}
	// Pods without a node may go, so that a failed scale-up can be undone. But an update leaves each
	// member without a node for a moment, so during one the scheduler must have turned a pod down. And
	// a Deployment then shrinks all its ReplicaSets, also one whose pods are all ready.
	unschedulable := func(p Pod) bool { return p.Unschedulable }
	if s.down() && (s.group.Updating == "" || s.group.Pods.Ordered && slices.ContainsFunc(s.group.Pods.Items, unschedulable)) {
		t.Effective = min(t.Effective, s.group.Pods.occupied(s.from))
	}
	return t
}

func (s *step) unsettled() Term {
	t := Term{Effective: s.from, Why: fmt.Sprintf("role %s scales %s only when it is settled", s.role.Name, s.way())}
	for i := range s.role.Groups {
		g := &s.role.Groups[i]
		amiss := cmp.Or(g.Unready, g.Updating)
		if g.Pods != nil && g.Pods.Unknown == "" {
			amiss = cmp.Or(g.Pods.amiss(g.Name, g.before()), g.Updating)
		}
		if g != s.group && slices.ContainsFunc(g.Reserved, func(n int32) bool { return n != g.Replicas }) {
			t.InFlight, amiss = true, "a change to "+g.Name+" is in flight"
		}
		if amiss != "" {
			t.Why += ", and " + amiss
			return t
		}
	}
	t.Effective = s.to
	return t
}

// census is a role's members, as keepReady counts them.
type census struct {
	// present have a pod or a count, and coming are about to. absent are remembered, and have neither.
	present, coming, absent int64
	// elsewhere is how many ready pods stay in the other groups.
	elsewhere int64
	amiss     string
	inFlight  bool
}

// census counts a pod that gave no answer as not ready if asked is set.
func (s *step) census(asked bool) census {
	c := census{absent: int64(s.role.Departed)}
	for i := range s.role.Groups {
		g := &s.role.Groups[i]
		low, high := g.span()
		pods, present, coming := g.Pods, max(int64(g.before()), int64(len(g.Pods.Items))), int64(0)
		if asked {
			c.amiss, pods = cmp.Or(c.amiss, pods.silence()), pods.withSilent(false)
		}
		if c.amiss = cmp.Or(c.amiss, pods.amiss(g.Name, g.before())); g != s.group {
			// A sibling that is about to grow will have more members.
			coming = max(high-max(int64(g.Replicas), int64(len(pods.Items))), 0)
			if c.elsewhere += pods.readyAt(count(low)); low < int64(g.Replicas) || high > int64(g.Replicas) {
				c.inFlight, c.amiss = true, "a change to "+g.Name+" is in flight"
			}
		}
		c.present, c.coming, c.absent = c.present+present, c.coming+coming, c.absent+max(int64(g.Past.Members)-present-coming, 0)
	}
	return c
}

// needed says how many ready pods must stay, and what needs them. The rest is for the end of a message.
func (s *step) needed(c census, members Reading, told bool) (needed int64, of, rest string) {
	switch {
	case !s.rules.KeepMajority:
		for _, floor := range s.role.Floors {
			if needed = max(needed, int64(floor.Value)); floor.Unknown != "" {
				needed = Unlimited
			}
		}
		return needed, "the floor of role " + s.role.Name, ""
	case told:
		c.present, c.absent = int64(members.Value), 0
		rest = fmt.Sprintf("; the product counts %d members", members.Value)
	// A confirmation vouches for the members that have left.
	case s.confirmed:
		c.absent = 0
	case c.absent > 0:
		rest = fmt.Sprintf("; %d that left still count, until the product has dropped them and a person confirms a step", c.absent)
	}
	all := c.present + c.coming + c.absent
	return all/2 + 1, fmt.Sprintf("a majority of %d", all), rest
}

func keepReady(s *step) Term {
	if !s.down() {
		return Term{Effective: s.to}
	}
	members, told := s.members()
	asked := told && members.Asks
	c, staying, leaving := s.census(asked), s.group.Pods, s.group.Pods
	if asked {
		// Silence never helps a step.
		staying, leaving = staying.withSilent(false), leaving.withSilent(true)
	}
	needed, of, rest := s.needed(c, members, told)
	unknown := told && members.Objection != ""
	if unknown {
		needed = Unlimited
	}
	t := Term{Bound: Bound{Value: count(needed)}, InFlight: c.inFlight}
	t.Effective = s.to + int32(sort.Search(int(s.from-s.to), func(i int) bool {
		// A step that takes no ready pod passes.
		return c.elsewhere+staying.readyAt(s.to+int32(i)) >= needed || leaving.readyAt(s.to+int32(i)) >= leaving.readyAt(s.from)
	}))
	t.Why = fmt.Sprintf("%d would leave %d ready of the %d that %s needs%s", s.to, c.elsewhere+staying.readyAt(s.to), needed, of, rest)
	if unknown {
		t.Why = fmt.Sprintf("role %s keeps a majority of its members, and their number is unknown (%s)", s.role.Name, members.Objection)
	} else if c.amiss != "" {
		t.Why = c.amiss + ", so " + t.Why
	}
	// With every pod ready, only a step that has just been granted can change anything, or the product itself.
	t.lasting = c.amiss == "" && t.Effective == s.from && !told
	return t
}

func leaveWhen(s *step) Term {
	if !s.down() {
		return Term{Effective: s.to}
	}
	pods := s.group.Pods
	t, passes := Term{Effective: s.from, lasting: true}, fmt.Sprintf("role %s lets a pod go only once its leaveWhen is true", s.role.Name)
	stays := func(pod Pod) bool {
		if pod.Asks {
			s.consult()
		}
		if pod.Stays != "" {
			t.lasting, t.Why = false, fmt.Sprintf("pod %s may not leave yet: the leaveWhen of role %s %s", pod.Name, s.role.Name, pod.Stays)
		}
		return pod.Stays != ""
	}
	leaving := slices.DeleteFunc(slices.Clone(pods.Items), func(p Pod) bool {
		return !p.Scheduled || p.Down || pods.Ordered && (p.Index < s.to || p.Index >= s.from) || !pods.Ordered && p.Terminating
	})
	if !pods.Ordered {
		// Any of them may go.
		if !slices.ContainsFunc(leaving, stays) {
			t.Effective, t.Why = s.to, passes
		}
		return t
	}
	slices.SortFunc(leaving, func(a, b Pod) int { return cmp.Compare(b.Index, a.Index) })
	// The last entry stands for the first pod that stays, so that a gap above it is seen too.
	for _, pod := range append(leaving, Pod{Index: s.to - 1}) {
		if pod.Index+1 < t.Effective && !s.confirmed {
			t.Why = fmt.Sprintf("replica %d of %s has no pod that runs, so role %s cannot ask whether it may leave; it goes only if a person confirms that",
				t.Effective, s.group.Name, s.role.Name)
			return t
		}
		if t.Effective = pod.Index + 1; stays(pod) {
			return t
		}
		t.Effective = max(pod.Index, s.to)
	}
	t.Why = passes
	return t
}
