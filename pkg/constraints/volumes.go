package constraints

// This file keeps Plimsoll from deleting volumes that nobody has asked it to. Audit does not suspend that.

import "fmt"

// keepVolumes keeps a group whose volumes go with its pods from being lowered further than was asked.
func (s State) keepVolumes(r Request, d Decision, current int32) Decision {
	least := min(current, r.Replicas)
	if r.Unasked {
		least = current
	}
	for _, role := range s.Roles {
		g := role.group(r.Group)
		if g == nil || d.Granted >= least || !g.losesVolumes(d.Granted) {
			continue
		}
		t := role.term(Term{Bound: Bound{Value: least}, Reason: ReasonWouldDeleteVolumes, Group: g.Name, Why: g.volumesAtRisk(d.Granted)})
		switch d.Granted, d.Terms = least, append(d.Terms, t); {
		case !d.Refused():
			d.Cause = Term{}
		case r.Replicas > current:
			d.Cause.Why = d.Cause.String() + ", and going down to that would delete volumes"
		default:
			d.Cause = t
		}
	}
	return d
}

// losesVolumes reports whether a count deletes volumes, and no confirmation covers that. One covers every
// step on its way, since step rules may cut the way up.
func (g *Group) losesVolumes(replicas int32) bool {
	c := g.Confirmed
	return g.DeletesVolumes && replicas < g.Replicas && (c == nil || c.From < g.Replicas || c.To > replicas)
}

func (g *Group) volumesAtRisk(replicas int32) string {
	return fmt.Sprintf("taking %s to %d would delete volumes, since its persistentVolumeClaimRetentionPolicy has whenScaled: Delete; "+
		"set that to Retain, or to delete them confirm the step as %s in the annotation plimsoll.io/confirm-scale", g.Name, replicas, Confirmation{g.Replicas, replicas})
}

// HoldStop turns a stop that would delete volumes into a hold on every group of the role, and reports whether it did.
func (r *Role) HoldStop() bool {
	for _, g := range r.Groups {
		if r.Stopped && !g.InDoubt && g.losesVolumes(0) {
			r.Stopped, r.StopHeld, r.StopUnknown = false, true, fmt.Sprintf("role %s is waiting to stop, because %s", r.Name, g.volumesAtRisk(0))
		}
	}
	return r.StopHeld
}
