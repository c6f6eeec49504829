package plugin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// longestBreakGlass is a minute short of what the server accepts, since its clock may be behind ours.
const longestBreakGlass = 24*time.Hour - time.Minute

type breakGlassResult struct {
	Namespace string `json:"namespace"`
	Role      string `json:"role"`
	// Until is unset once the role's rules hold again.
	Until string `json:"until,omitempty"`
}

func (p *plugin) breakGlassCommand() *cobra.Command {
	var period time.Duration
	var end bool
	cmd := &cobra.Command{
		Use:   "break-glass ROLE (--for DURATION | --end)",
		Short: "Suspend a role's rules for a time",
		Long:  "The role is under Audit until the time is up: it reports what it would refuse, and refuses nothing.",
		Example: `  # Let any count pass for an hour, and then end that early
  kubectl plimsoll break-glass zookeeper --for 1h
  kubectl plimsoll break-glass zookeeper --end`,
		Args: cobra.ExactArgs(1), ValidArgsFunction: p.completeNames(false),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case cmd.Flags().Changed("for") == end:
				return errors.New("give either --for, such as --for 1h, or --end")
			case !end && (period < time.Second || period > 24*time.Hour):
				return fmt.Errorf("--for is %s; it must be from 1s to 24h", period)
			}
			return p.breakGlass(cmd.Context(), args[0], min(period, longestBreakGlass))
		},
	}
	cmd.Flags().DurationVar(&period, "for", 0, "How long the rules are suspended, at most 24h")
	cmd.Flags().BoolVar(&end, "end", false, "Put the rules back in force now")
	return cmd
}

// breakGlass sets the role's annotation, or removes it for a period of 0.
func (p *plugin) breakGlass(ctx context.Context, name string, period time.Duration) error {
	c, err := p.connect()
	if err != nil {
		return err
	}
	result := breakGlassResult{Namespace: c.Namespace, Role: name}
	if period > 0 {
		result.Until = p.clock.Now().Add(period).UTC().Format(time.RFC3339)
	}
	roles := c.Dynamic.Resource(plimsoll.GroupVersion.WithResource("scalingroles")).Namespace(c.Namespace)
	if err := annotate(ctx, roles, name, plimsoll.AuditUntilAnnotation, result.Until); apierrors.IsNotFound(err) {
		return fmt.Errorf("there is no ScalingRole %q%s", name, inNamespace(c))
	} else if err != nil {
		return err
	}
	return p.print(result, func() {
		if period > 0 {
			fmt.Fprintf(p.Out, "Role %s/%s is under Audit until %s. It refuses nothing until then, while Plimsoll is up.\n", c.Namespace, name, result.Until)
		} else {
			fmt.Fprintf(p.Out, "Role %s/%s is back to its own enforcement.\n", c.Namespace, name)
		}
	})
}

// annotate sets an annotation, or removes it for an empty value.
func annotate(ctx context.Context, objects dynamic.ResourceInterface, name, key, value string) error {
	var patch struct {
		Metadata struct {
			Annotations map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	if patch.Metadata.Annotations = map[string]*string{key: nil}; value != "" {
		patch.Metadata.Annotations[key] = &value
	}
	data, err := json.Marshal(patch)
	if err == nil {
		_, err = objects.Patch(ctx, name, types.MergePatchType, data, metav1.PatchOptions{FieldManager: pluginManager})
	}
	return err
}

const pluginManager = "kubectl-plimsoll"
