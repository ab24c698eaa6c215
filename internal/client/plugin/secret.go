package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const maxSecretBytes = 64 << 10

func (p *plugin) secretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "secret", Short: "Keep the credentials that only a member's holder and owner may read", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	member := inTurn(p.names(memberNames))
	cmd.AddCommand(&cobra.Command{
		Use: "set MEMBER KEY", Short: "Set one secret to what stdin has, without its last line ending",
		Example: "  kubectl berth secret set phone-3 password < password.txt",
		Args:    expect("MEMBER", "KEY"), ValidArgsFunction: member,
		RunE: func(cmd *cobra.Command, args []string) error {
			value, err := p.readSecret()
			if err != nil {
				return err
			}
			return p.changeSecret(cmd.Context(), args, "set", &v1alpha1.MemberSecrets{Data: map[string]string{args[1]: value}})
		},
	}, &cobra.Command{
		Use: "remove MEMBER KEY", Short: "Take one secret away", Args: expect("MEMBER", "KEY"), ValidArgsFunction: member,
		RunE: func(cmd *cobra.Command, args []string) error {
			return p.changeSecret(cmd.Context(), args, "removed", &v1alpha1.MemberSecrets{Remove: args[1:]})
		},
	}, &cobra.Command{
		Use: "list MEMBER", Short: "List the keys of a member's secrets", Args: expect("MEMBER"), ValidArgsFunction: member,
		RunE: func(cmd *cobra.Command, args []string) error { return p.listSecrets(cmd.Context(), args[0]) },
	})
	return cmd
}

func (p *plugin) readSecret() (string, error) {
	var read []byte
	var err error
	if isTerminal(os.Stdin) {
		p.err.write("Value: ", false)
		read, err = term.ReadPassword(int(os.Stdin.Fd()))
		p.err.line("")
	} else {
		read, err = io.ReadAll(io.LimitReader(os.Stdin, maxSecretBytes+1))
	}
	value := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(string(read), "\uFEFF"), "\n"), "\r")
	switch {
	case err != nil:
		return "", fmt.Errorf("reading stdin: %w", err)
	case len(read) > maxSecretBytes:
		return "", fmt.Errorf("stdin has over %d KiB", maxSecretBytes>>10)
	case value == "":
		return "", errors.New("stdin is empty, and should have the value")
	case !utf8.ValidString(value):
		return "", errors.New("stdin is not UTF-8 text; encode it, as with base64")
	}
	return value, nil
}

func (p *plugin) changeSecret(ctx context.Context, args []string, done string, change *v1alpha1.MemberSecrets) error {
	c, err := p.connect(ctx)
	if err != nil {
		return err
	}
	member := bareName(args[0], "member")
	if _, err := c.Members().SetSecrets(ctx, member, change, metav1.CreateOptions{}); err != nil {
		return err
	}
	p.out.linef("secret %q of member %q %s", args[1], member, done)
	return nil
}

func (p *plugin) listSecrets(ctx context.Context, member string) error {
	c, err := p.connect(ctx)
	if err != nil {
		return err
	}
	secrets, err := c.Members().GetSecrets(ctx, bareName(member, "member"), metav1.GetOptions{})
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(secrets.Data)) {
		p.out.line(key)
	}
	return nil
}
