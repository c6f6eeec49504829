package constraints

import "fmt"

// remove answers a request to delete a group, or to take it out of its roles.
func (s State) remove(r Request, d Decision, current int32) Decision {
	for _, role := range s.Roles {
		g, needed := role.group(r.Group), Confirmation{From: current}
		switch {
		case g == nil || !role.ConfirmRemoval || role.Audit || current == 0 || r.Expected:
		// A change that has passed as a whole may be one that cannot be refused, as an uninstall is.
		case role.Passed && !g.RemovalDeletesVolumes:
		case g.Confirmed != nil && *g.Confirmed == needed && !r.Autoscaler:
			d.Confirmed = true
		case g.neverReady() && g.Pods != nil && g.Pods.Unknown == "" && g.Pods.count(Pod.serves) == 0:
		default:
			d.Granted, d.Confirmed, d.Confirmable, d.NeedsPods = current, false, &needed, g.neverReady() && g.Pods == nil
			d.Cause = role.term(Term{
				Bound: Bound{Source: "spec.removal"}, Reason: ReasonRemoval, Group: g.Name, Lifted: true, DeletesVolumes: g.RemovalDeletesVolumes,
				Why: fmt.Sprintf("role %s lets %s be deleted, or leave the role, only at 0 replicas or if that is confirmed as %s", role.Name, g.Name, needed),
			})
			return d
		}
	}
	return d
}
