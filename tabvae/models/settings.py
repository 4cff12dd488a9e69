"""The settings that belong to each model. A model's `defaults` replace the plain values that stand here."""

from typing import Literal

from ..settings import Checked, NotNegative, Positive, Training


class Recipe(Training):
    """The settings that all models share, with those of training. Subclass it to add one of your own.

    Arguments:
        p_max: Training hides cells at a rate drawn for each row from Uniform(0, p_max).
        scaling: Numbers reach the model in "standard" units, or as shares of their "range", from 0 to 1.
    """

    p_max: Positive[float] = 0.99
    scaling: Literal["standard", "range"] = "standard"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.p_max > 1:
            raise ValueError(f"The setting p_max is a share of cells, so it must be at most 1, not {self.p_max}.")
        if self.momentum >= 1:
            raise ValueError(f"The setting momentum must be below 1, not {self.momentum}.")


class ValidationSettings(Recipe):
    """The settings of a model that holds a tenth of the rows out to validate on, as all but row attention do.

    Arguments:
        training: "authors" trains as Lewis et al.'s code does: by plain Adam at a constant rate, in passes over the
            rows. Their four models then default to their rate, batch, patience and epochs, with no floor under the
            deviations. There is a check after each epoch, so `checks` sets the number of epochs.
        patience: Training stops after this many checks with no gain of 0.1%; 0 means never.
        keep: The weights to keep: those with the best validation "error" or "loss", or the "last".
        shared_validation: Whether the validation rows depend on the seed alone, and so are the same for every model.
    """

    training: Literal["ours", "authors"] = "ours"
    patience: NotNegative[int] = 0
    keep: Literal["error", "loss", "last"] = "error"
    shared_validation: bool = False


class PlainSettings(ValidationSettings):
    """The settings of your own subclass of :class:`~tabvae.models.Model`.

    Arguments:
        hidden: A width for its layers.
        squared_error: The weight of squared error beside the likelihood.
    """

    hidden: Positive[int] = 128
    squared_error: NotNegative[float] = 4.0


class LewisSettings(ValidationSettings):
    """The settings of all four of Lewis et al.'s models.

    Arguments:
        sizes: "authors" builds the model as their code does, by changing the defaults of the other settings. "ours"
            has smaller transformers and a wider P-PVAE, all tuned for a laptop.
        width: The size of a token.
        embedding: The size of a column's embedding.
        sigmoid: Whether the mean of a number that is scaled by its range passes through a sigmoid.
        log_variance: Whether a predicted deviation comes from a log-variance, as the authors' does, or from a softplus.
        least_deviation: The floor that is added to a predicted deviation. Without one, a column that follows from
            others earns an unbounded likelihood, and the loss leaps.
    """

    sizes: Literal["ours", "authors"] = "ours"
    width: Positive[int] = 32
    embedding: Positive[int] = 16
    sigmoid: bool = False
    log_variance: bool = False
    least_deviation: NotNegative[float] = 0.02


class AttentionSettings(Checked):
    """The settings of TE-PVAE's, T-PVAE's and Rupert's attention.

    Arguments:
        heads: Attention heads.
        blocks: Attention blocks in the encoder, or in Rupert.
        inducing: Inducing points of each ISAB; 0 means SABs.
        mix_heads: Whether a linear layer mixes the heads' outputs.
    """

    heads: Positive[int] = 2
    blocks: NotNegative[int] = 3
    inducing: NotNegative[int] = 0
    mix_heads: bool = False


class PVAESettings(LewisSettings):
    """The settings of the three PVAEs.

    Arguments:
        latent: The size of z; for T-PVAE, of each token's z.
        draws: Draws of z behind a prediction; an even number.
        checked_draws: How many of those draws are behind the validation error at a check; 0 means all.
        elbo: "all" scores visible and hidden cells (Lewis et al.), "visible" the visible ones (Ma et al.).
            "joint" (Ivanov et al.) makes the gaps of a one-pass draw agree with each other.
        variance: A number's variance is "fixed", or "predicted" by the decoder. With "fitted" it is fixed in the bound,
            and the one that the model reports is fitted to its errors on hidden cells.
        deviation: The root of the fixed variance, in the units of `scaling`.
        kl_weight: The weight of the KL term, reached after 30% of the steps.
        kl_start: The multiple of `kl_weight` from which that weight starts; 1 makes it constant.
        kl_growth: A row's KL weight is divided by its share of visible cells (0.1 at least) to this power, which makes
            the draws for a nearly empty row more varied.
        reconstructions: How many reconstructions of 50 training rows the model keeps. The strategy "eddi-means" takes
            them as the imagined answers of an empty row.
    """

    latent: Positive[int] = 16
    draws: Positive[int] = 16
    checked_draws: NotNegative[int] = 0
    elbo: Literal["all", "visible", "joint"] = "all"
    variance: Literal["fitted", "fixed", "predicted"] = "fitted"
    deviation: Positive[float] = 0.3
    kl_weight: NotNegative[float] = 0.3
    kl_start: NotNegative[float] = 0.0
    kl_growth: NotNegative[float] = 0.0
    reconstructions: NotNegative[int] = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.draws % 2:
            raise ValueError(f"The setting draws must be even, since they are mirrored in pairs, not {self.draws}.")


class MLPSettings(PVAESettings):
    """The settings of P-PVAE's and TE-PVAE's MLPs, which have two layers on each side of z.

    Arguments:
        hidden: The width of the layers further from z.
        taper: The width of those next to z, as a share of `hidden`.
        activation: "relu", or "silu", its smooth form.
    """

    hidden: Positive[int] = 128
    taper: Positive[float] = 1.0
    activation: Literal["silu", "relu"] = "silu"


class PointNetSettings(MLPSettings):
    """P-PVAE's own settings.

    Arguments:
        token: Whether a token holds the column's embedding times the value, "x,xe,b", or as it is, "x,e,b".
        scaled_sum: Whether the tokens' sum is divided by the root of the number of columns.
    """

    token: Literal["x,xe,b", "x,e,b"] = "x,xe,b"
    scaled_sum: bool = True


class TransformerEncoderSettings(AttentionSettings, MLPSettings):
    """TE-PVAE's own settings.

    Arguments:
        seeds: Seeds of the pooling.
        encoding: The size to which a linear layer takes the pooled vectors; 0 means no such layer.
    """

    seeds: Positive[int] = 4
    encoding: NotNegative[int] = 0


class TransformerSettings(AttentionSettings, PVAESettings):
    """T-PVAE's own settings.

    Arguments:
        decoder_blocks: Attention blocks in the decoder.
        direct_latent: Whether those read z itself, where `latent` equals `width`. Otherwise a linear layer comes first.
        shared_readout: Whether one linear map reads every column's token, with none for each column.
    """

    decoder_blocks: NotNegative[int] = 1
    direct_latent: bool = False
    shared_readout: bool = False


class RupertSettings(AttentionSettings, LewisSettings):
    """Rupert's own settings.

    Arguments:
        squared_error: The weight of squared error beside the likelihood.
        label_weight: The weight in the loss of a label that has over two values.
        shared_readout: As for T-PVAE.
    """

    squared_error: NotNegative[float] = 4.0
    label_weight: NotNegative[float] = 1.0
    shared_readout: bool = False


class RowSettings(Recipe):
    """Row attention's own settings.

    Arguments:
        hidden: The width of its network.
        pooled: Whether the network's five members start a new row from one linear guess. It is quicker than one each.
        squared_error: The weight of squared error beside the likelihood.
        stored_rows: The most training rows that it keeps.
        rounds: The most rounds of its boosted trees, which it grows for 4,000 rows or more; 0 means none.
        possible_values: Whether its draws keep to each column's steps, spikes and empty bands.
        twins: Whether it looks for repeated rows and visits of one subject, and learns with them in mind.
        shortlist: How many stored rows, found by a quick search, vote on each row of a long table; 0 means all.
        bundle: That search first compares the stored rows in bundles of this size. It is quicker, and differs in ties.
    """

    hidden: Positive[int] = 48
    pooled: bool = True
    squared_error: NotNegative[float] = 4.0
    stored_rows: Positive[int] = 4096
    rounds: NotNegative[int] = 0
    possible_values: bool = True
    twins: bool = True
    shortlist: NotNegative[int] = 0
    bundle: Positive[int] = 1

    @property
    def has_shortlist(self) -> bool:
        return 0 < self.shortlist < self.stored_rows
