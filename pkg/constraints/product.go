package constraints

// This file has what step rules make of the product's own word.

import (
	"fmt"
	"slices"
)

// Product is what a role's expressions make of its pods' answers, and of other objects.
type Product struct {
	Asked Asked
	// Members is the number that the role's members gives.
	Members Reading
	// OnlyIf evaluates the role's onlyIf for a step. It does no I/O, and gives the same for the same step.
	OnlyIf func(Step) Reading
}

// Asked says when a role's pods were asked.
type Asked int

const (
	// NotAsked means that there are no answers.
	NotAsked Asked = iota
	// AskedEarlier means a few seconds before the request. Such answers may hold an autoscaler again. They grant no step.
	AskedEarlier
	// AskedNow means since the request began.
	AskedNow
)

// Reading is the result of an expression.
type Reading struct {
	Value int32
	// Objection, if not empty, says why there is no Value, or what a condition has against a step.
	Objection string
	// Asks is set if the expression has read an answer, or tried to.
	Asks bool
}

// Step is a change that the other rules would grant.
type Step struct {
	Group      string
	From, To   int32
	User       string
	Autoscaler bool
}

// consult notes that a rule goes by the pods' answers.
func (s *step) consult() {
	s.consulted = true
	asked := s.role.Product.Asked
	s.needsPods = s.needsPods || asked == NotAsked || asked == AskedEarlier && !s.request.Autoscaler
}

// restsOnOldAnswers reports whether a rule has gone by answers that can grant no step.
func (s *step) restsOnOldAnswers() bool { return s.consulted && s.role.Product.Asked != AskedNow }

// members gives the number of members that the product counts. known is false if the role does not say, or if a
// confirmation takes the place of a number that cannot be had.
func (s *step) members() (n Reading, known bool) {
	if n = s.role.Product.Members; !s.rules.Members || !s.rules.KeepMajority {
		return n, false
	} else if n.Asks {
		s.consult()
	}
	return n, n.Objection == "" || !s.confirmed
}

// withSilent returns the pods with each that gave no answer as ready, or as not ready.
func (p *Pods) withSilent(ready bool) *Pods {
	if !slices.ContainsFunc(p.Items, func(pod Pod) bool { return pod.Silent != "" }) {
		return p
	}
	changed := *p
	changed.Items = slices.Clone(p.Items)
	for i, pod := range p.Items {
		if pod.Silent != "" {
			changed.Items[i].Ready = ready
		}
	}
	return &changed
}

// silence names the first pod that gave no answer, or returns "".
func (p *Pods) silence() string {
	for _, pod := range p.Items {
		if pod.Silent != "" {
			return "pod " + pod.Name + " " + pod.Silent
		}
	}
	return ""
}

func onlyIf(s *step) Term {
	result := Reading{Objection: "that has not been evaluated"}
	if evaluate := s.role.Product.OnlyIf; evaluate != nil {
		result = evaluate(Step{Group: s.group.Name, From: s.from, To: s.to, User: s.request.User, Autoscaler: s.request.Autoscaler})
	}
	if result.Asks {
		s.consult()
	}
	t := Term{Effective: s.to, Why: fmt.Sprintf("role %s has a condition for a step %s", s.role.Name, s.way())}
	if result.Objection != "" {
		t.Effective, t.Why = s.from, t.Why+", and "+result.Objection
	}
	return t
}
