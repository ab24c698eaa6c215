package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"berth.dev/berth/internal/server"
	"berth.dev/berth/internal/server/users"
)

func userCommand() *cobra.Command {
	var dataDir string
	cmd := &cobra.Command{
		Use:   "user",
		Short: "Manage the users of a standalone server, which obeys within seconds",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			if dataDir, err = server.DataDir(dataDir); err == nil && !cmd.HasSubCommands() && !server.HasRunOn(dataDir) {
				cmd.PrintErrf("Warning: no server has run on %s; check --data-dir\n", dataDir)
			}
			return err
		},
	}
	server.AddDataDirFlag(cmd.PersistentFlags(), &dataDir)
	cmd.AddCommand(userAddCommand(&dataDir), userListCommand(&dataDir), userRemoveCommand(&dataDir))
	return cmd
}

func userAddCommand(dataDir *string) *cobra.Command {
	var roles, namespaces []string
	var url string
	cmd := &cobra.Command{
		Use:   "add NAME --role ROLE",
		Short: "Add a user, and print a kubeconfig with the only copy of its token",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			grants, err := users.GrantsOf(roles, namespaces)
			user := users.User{Name: args[0], Grants: grants}
			if err := cmp.Or(err, user.Validate()); err != nil {
				return err
			}
			endpoint, err := server.LastEndpoint(*dataDir)
			if err != nil {
				return err
			}
			if url != "" {
				if endpoint, err = endpoint.At(url); err != nil {
					return fmt.Errorf("--server: %w", err)
				}
			}
			token, err := users.In(*dataDir).Add(user)
			if err != nil {
				return err
			}
			kubeconfig, err := endpoint.Kubeconfig(user.Name, token, append(namespaces, "default")[0])
			if err == nil {
				_, err = cmd.OutOrStdout().Write(kubeconfig)
			}
			return err
		},
	}
	cmd.Flags().StringArrayVar(&roles, "role", nil, "One of "+strings.Join(users.Roles, ", ")+". It may be repeated.")
	cmd.Flags().StringArrayVarP(&namespaces, "namespace", "n", nil,
		"Give the roles in this namespace only, except pool-owner and monitor. It may be repeated.")
	cmd.Flags().StringVar(&url, "server", "", "The URL for the kubeconfig. The default is where the server last listened.")
	return cmd
}

func userListCommand(dataDir *string) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the users",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			list, err := users.In(*dataDir).List()
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 3, ' ', 0)
			fmt.Fprintln(table, "NAME\tROLE\tNAMESPACE\tCREATED")
			for _, u := range list {
				for _, g := range u.Grants {
					fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", u.Name, g.Role, cmp.Or(g.Namespace, "*"), u.Created.Format(time.RFC3339))
				}
			}
			return errors.Join(err, table.Flush())
		},
	}
}

func userRemoveCommand(dataDir *string) *cobra.Command {
	return &cobra.Command{
		Use:   "remove NAME",
		Short: "Remove a user, and end its watches",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := users.In(*dataDir).Remove(args[0]); err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), "removed", args[0])
			return nil
		},
	}
}
