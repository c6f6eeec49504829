package plugin

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/plimsoll-io/plimsoll/internal/cluster/ask"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/plugin/snapshot"
)

// loadAsking is load for a command that puts a step to the decision. It asks pods with the user's rights.
func (p *plugin) loadAsking(ctx context.Context) (snapshot.Cluster, *snapshot.Snapshot, error) {
	c, s, err := p.load(ctx)
	if err != nil {
		return c, nil, err
	}
	config, err := p.config.ToRESTConfig()
	if err != nil {
		return c, nil, err
	}
	send, err := ask.Proxied(config)
	s.Asker = &ask.Asker{Send: send}
	return c, s, err
}

// userFor gives the user's name if any of a view's roles has a condition that could read it.
func userFor(ctx context.Context, c snapshot.Cluster, view *bounds.View) (string, error) {
	for _, role := range view.Roles {
		if !role.Down.OnlyIf && !role.Up.OnlyIf {
			continue
		}
		review := &unstructured.Unstructured{}
		review.SetGroupVersionKind(authenticationv1.SchemeGroupVersion.WithKind("SelfSubjectReview"))
		review, err := c.Dynamic.Resource(authenticationv1.SchemeGroupVersion.WithResource("selfsubjectreviews")).Create(ctx, review, metav1.CreateOptions{})
		if err != nil {
			return "", fmt.Errorf("asking who you are: %w", err)
		}
		name, _, err := unstructured.NestedString(review.Object, "status", "userInfo", "username")
		return name, err
	}
	return "", nil
}

// probeReport is what one pod was asked. It has nothing of the answer.
type probeReport struct {
	Role     string `json:"role"`
	Pod      string `json:"pod"`
	Asked    string `json:"asked"`
	Answered bool   `json:"answered"`
	// Silence says what the pod did in place of answering.
	Silence string `json:"silence,omitempty"`
}

func (r probeReport) outcome() string {
	if r.Answered {
		return "answered"
	}
	return r.Silence
}

func probesOf(view *bounds.View) (reports []probeReport) {
	for _, role := range view.Roles {
		for i := 0; role.Round != nil && i < len(role.Round.Replies); i++ {
			reply := role.Round.Replies[i]
			reports = append(reports, probeReport{Role: role.Name, Pod: reply.Pod, Asked: reply.String(), Answered: reply.Silence == "", Silence: reply.Silence})
		}
	}
	return reports
}

func (p *plugin) printProbes(reports []probeReport) {
	table := printers.GetNewTabWriter(p.Out)
	defer table.Flush()
	fmt.Fprintln(table, "\nPOD\tROLE\tASKED\tOUTCOME")
	for _, r := range reports {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", r.Pod, r.Role, r.Asked, r.outcome())
	}
}
