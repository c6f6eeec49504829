package ledger

// Under client-side apply, what Helm does to a count depends on the manifest before. Plimsoll may not read Secrets,
// so it keeps the counts of the records that it has seen.

import "slices"

// Release is what one Helm release has rendered for the role's groups.
//
// +kubebuilder:object:generate=true
type Release struct {
	// name is the release's, as NAMESPACE/NAME.
	Name string `json:"name"`
	// revision is the latest that has ended, and latest what that rendered. A rollback starts from there.
	Revision int `json:"revision"`
	// +listType=atomic
	// +optional
	Latest []Rendered `json:"latest,omitempty"`
	// failed is set if that revision failed. deployed is then what the last deployed one rendered, if that is known. An upgrade starts from there.
	// +optional
	Failed bool `json:"failed,omitempty"`
	// +listType=atomic
	// +optional
	Deployed []Rendered `json:"deployed,omitempty"`
}

// Rendered is a group in a manifest.
//
// +kubebuilder:object:generate=true
type Rendered struct {
	Group string `json:"group"`
	// replicas is absent if the manifest has no count.
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`
}

// RenderedBefore gives what the manifest that Helm compares a revision with has rendered. It is nil if that is not known.
func (l *Ledger) RenderedBefore(release string, revision int, rollback bool) []Rendered {
	switch r := find(l.Releases, func(r *Release) bool { return r.Name == release }); {
	case r == nil || r.Revision != revision-1:
		return nil
	case r.Failed && !rollback:
		return r.Deployed
	default:
		return r.Latest
	}
}

// NoteRevision remembers a revision that has ended.
func (l *Ledger) NoteRevision(release string, revision int, failed bool, rendered []Rendered) {
	next := Release{Name: release, Revision: revision, Latest: rendered, Failed: failed}
	if failed {
		next.Deployed = l.RenderedBefore(release, revision, false)
	}
	if l.Releases = slices.DeleteFunc(l.Releases, func(r Release) bool { return r.Name == release }); len(next.Latest)+len(next.Deployed) > 0 {
		l.Releases = append(l.Releases[max(len(l.Releases)-maxGone+1, 0):], next)
	}
}
