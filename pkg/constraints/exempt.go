package constraints

import "slices"

// For gives the state as it holds for one user, who may be an autoscaler. Answer does that for its request.
func (s State) For(user string, autoscaler bool) State {
	if !slices.ContainsFunc(s.Roles, func(r Role) bool { return len(r.ExemptUsers) > 0 || r.ExemptAutoscalers }) {
		return s
	}
	s.Roles = slices.Clone(s.Roles)
	free := true
	for i := range s.Roles {
		r := &s.Roles[i]
		exempt := autoscaler && r.ExemptAutoscalers
		if free = free && exempt; exempt {
			r.Floors, r.Limits, r.Down, r.Up, r.ConfirmRemoval, r.Groups = nil, nil, StepRules{}, StepRules{}, false, slices.Clone(r.Groups)
			for j := range r.Groups {
				r.Groups[j].Floors, r.Groups[j].Limits = nil, nil
			}
		}
		r.Audit, r.ExemptUsers, r.ExemptAutoscalers = r.Audit || slices.Contains(r.ExemptUsers, user), nil, false
	}
	if free {
		s.MaxReplicas = 0
	}
	return s
}
