package constraints

// interval is a range of counts, with the terms that set its ends.
type interval struct {
	floor, limit           int32
	floorCause, limitCause Term
}

func anyCount() interval { return interval{limit: Unlimited, floorCause: Term{Reason: ReasonFloor}} }

func (r *interval) intersect(other interval) {
	if other.floor > r.floor {
		r.floor, r.floorCause = other.floor, other.floorCause
	}
	if other.limit < r.limit {
		r.limit, r.limitCause = other.limit, other.limitCause
	}
}

// narrow combines the terms on one count, in the order of their precedence. The terms of a role
// are next to each other.
func narrow(terms []Term, current int32) interval {
	r, own := anyCount(), anyCount()
	var clusterCap *Term
	var unknown []Term
	for i, t := range terms {
		switch {
		case t.Suspended, t.passed:
		case t.Reason == ReasonStopped:
			return interval{floorCause: t, limitCause: t}
		case t.Reason == ReasonClusterLimit:
			clusterCap = &terms[i]
		case t.Unknown != "":
			unknown = append(unknown, t)
		case t.Upper:
			own.intersect(interval{limit: t.Effective, limitCause: t})
		default:
			own.intersect(interval{floor: t.Effective, floorCause: t, limit: Unlimited})
		}
		if i == len(terms)-1 || terms[i+1].Role != t.Role {
			// Within one role, a limit wins over a floor.
			own.floor = min(own.floor, own.limit)
			r.intersect(own)
			own = anyCount()
		}
	}
	if r.floor > r.limit {
		// Between roles neither wins, or one could loosen the other. The count moves as little as it can.
		nearest := min(max(current, r.limit), r.floor)
		r.floor, r.limit = nearest, nearest
	}
	if clusterCap != nil && max(clusterCap.Value, r.floor) < r.limit {
		r.limit, r.limitCause = max(clusterCap.Value, r.floor), *clusterCap
	}
	// Unknown bounds come last, so that they hold even against a known one: nothing moves
	// in a direction that cannot be shown to be safe.
	for _, t := range unknown {
		switch {
		case t.Upper && r.limit > current:
			r.floor, r.limit, r.limitCause = min(r.floor, current), current, t
		case !t.Upper && r.floor < current:
			r.floor, r.limit, r.floorCause = current, max(r.limit, current), t
		}
	}
	return r
}
