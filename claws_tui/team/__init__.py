"""The operations. Each takes the team's folder and the actor's name, then validates and authorises."""
