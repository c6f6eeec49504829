package bounds

// An edit is judged as a whole, so each of its changes is decided with all the others made.

import (
	"slices"

	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// editedRole is a role's groups with every change of a write made. An edit may have hundreds, so it is
// worked out once, and the change that is being decided is taken back in it.
type editedRole struct {
	groups, unchanged []constraints.Group
	// readings is that of the role's pods when groups was made.
	readings int
	// takenBack is the place of the group that is being decided, or -1, and made is that group with its change.
	takenBack int
	made      constraints.Group
}

// stateFor is the state in which one change is decided. It holds until the next call.
func (p *Proposal) stateFor(c *Change) constraints.State {
	state := p.Proposed.State()
	state.Roles = slices.DeleteFunc(state.Roles, func(r constraints.Role) bool { return !slices.Contains(c.Roles, r.Name) })
	for i := range state.Roles {
		role, proposed := &state.Roles[i], p.Proposed.Role(state.Roles[i].Name)
		if known := p.edited[role.Name]; known == nil || known.readings != proposed.pods.readings {
			p.edited[role.Name] = p.edit(proposed)
		}
		role.Groups, role.Stopped = p.edited[role.Name].without(proposed.index[c.Group.Name]), proposed.stops(c.Group)
		if p.whole != nil {
			role.Groups = slices.Clone(role.Groups)
			p.whole.addOthers(role, p)
		}
		p.lift(role, c)
	}
	return state
}

func (p *Proposal) edit(role *Role) *editedRole {
	unchanged := p.Proposed.ReservedState(p.Object().Name).Roles[slices.Index(p.Proposed.Roles, role)].Groups
	e := &editedRole{groups: slices.Clone(unchanged), unchanged: unchanged, readings: role.pods.readings, takenBack: -1}
	for _, c := range p.Changes {
		if !c.Leaves && slices.Contains(c.Roles, role.Name) {
			c.makeIn(&e.groups[role.index[c.Group.Name]])
		}
	}
	return e
}

// without gives the groups with the change to one of them taken back.
func (e *editedRole) without(i int) []constraints.Group {
	if e.takenBack >= 0 {
		e.groups[e.takenBack] = e.made
	}
	e.takenBack, e.made, e.groups[i] = i, e.groups[i], e.unchanged[i]
	return e.groups
}

// makeIn makes a change in a sibling of the group that is being judged.
func (c Change) makeIn(g *constraints.Group) {
	if g.Replicas > 0 {
		g.Moved = c.Replicas - g.Replicas
	} else {
		g.Started = c.Replicas
	}
	g.Replicas, g.Removed = c.Replicas, c.Dropped
}
