from django.apps import AppConfig


class Challenges(AppConfig):
    name = "shoal.apps.challenges"

    def ready(self) -> None:
        from shoal.apps.activity import hiding
        from shoal.apps.challenges import private_events

        # The log lies below benchmarks and routes, and cannot ask about them itself.
        hiding.veils.add(private_events.veil)
