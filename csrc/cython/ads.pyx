# cython: boundscheck=False, wraparound=False, initializedcheck=False, auto_pickle=False
# cython: binding=False
"""The native side of AdWords: a market with its labels, and the event methods."""

cimport cython
from cython.operator cimport dereference
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libcpp cimport bool
from libcpp.memory cimport make_unique, unique_ptr
from libcpp.vector cimport vector

from common cimport Monitor, PythonMonitor

import numpy as np

from pyminer._arrow import string_parts

include "events/gate.pxi"


cdef extern from "ads/lexicon.hpp" namespace "pyminer::ads" nogil:
    cdef cppclass Texts:
        const int64_t* offsets
        int64_t size
        const uint8_t* bytes
        int64_t n_bytes

    cdef cppclass Lexicon:
        Lexicon(Texts) except +
        void find(const vector[Texts]&, int32_t*, Monitor&) except +


cdef extern from "ads/market.hpp" namespace "pyminer::ads" nogil:
    ctypedef long long Money  # in truth of 128 bits
    ctypedef enum Rule:
        pass

    cdef cppclass Bids:
        const int64_t* offsets
        const int32_t* advertisers
        const double* amounts
        const double* click_rates
        const double* budgets
        int64_t n_keywords, n_bids, n_advertisers

    cdef cppclass Market:
        Market(const Bids&, Rule, bool, uint64_t, Monitor&) except +
        void resume(const int64_t*, const int64_t*, uint64_t) except +
        void report(int64_t*, int64_t*)
        uint64_t n_draws()
        int32_t select(int32_t)
        void serve(int32_t*, int64_t, bool, double*, Monitor&) except +
        double click(int32_t, int32_t)
        int decimals()
        Money spent(int64_t)


cdef Texts view_texts(const int64_t[::1] offsets, const uint8_t[::1] text) except *:
    cdef Texts texts
    if offsets.shape[0] == 0:
        raise ValueError("strings need offsets")
    texts.offsets, texts.size = &offsets[0], offsets.shape[0] - 1
    texts.bytes, texts.n_bytes = &text[0], text.shape[0]
    return texts


@cython.final
cdef class Ledger:
    """Not for two threads at once: a core's gate sees to that. `book` is an ads._book.Book."""

    cdef unique_ptr[Market] owner
    cdef Market* market
    cdef unique_ptr[Lexicon] lexicon
    cdef public object categories  # the advertisers as pandas' dtype, once it is needed
    cdef readonly object book
    cdef readonly int rule
    cdef readonly bint learns
    cdef readonly uint64_t seed
    cdef list advertisers
    cdef dict keyword_numbers, advertiser_numbers
    cdef int64_t n_bids

    def __cinit__(self, book, int rule, bint learns, uint64_t seed):
        cdef const int64_t[::1] offsets = book.offsets
        cdef const int32_t[::1] bidders = book.bidders
        cdef const double[::1] amounts = book.amounts, rates = book.rates, budgets = book.budgets
        self.book, self.rule, self.learns, self.seed = book, rule, learns, seed
        self.advertisers, keywords = list(book.advertisers.objects), book.keywords.objects
        self.keyword_numbers = dict(zip(keywords, range(len(keywords))))
        self.advertiser_numbers = dict(zip(self.advertisers, range(len(self.advertisers))))
        self.n_bids = len(bidders)
        if not (
            len(offsets) == len(keywords) + 1 and len(amounts) == len(rates) == self.n_bids
            and len(budgets) == len(self.advertisers) and 0 <= rule <= 2
        ):
            raise ValueError("the bids do not fit together")
        cdef Bids bids
        bids.offsets, bids.advertisers, bids.amounts = &offsets[0], &bidders[0], &amounts[0]
        bids.click_rates, bids.budgets = &rates[0], &budgets[0]
        bids.n_keywords, bids.n_bids, bids.n_advertisers = len(keywords), self.n_bids, len(budgets)
        cdef unique_ptr[PythonMonitor] monitor = make_unique[PythonMonitor]()
        with nogil:
            self.market = new Market(bids, <Rule>rule, learns, seed, dereference(monitor))
        self.owner.reset(self.market)
        if book.keywords.label_type is str:
            parts = string_parts(book.keywords.values)
            self.lexicon.reset(new Lexicon(view_texts(parts[0], parts[1])))

    def sales(self):
        """The arguments of `resume`."""
        counts = np.empty((2, self.n_bids), np.int64)
        cdef int64_t[:, ::1] view = counts
        self.market.report(&view[0, 0], &view[1, 0])
        return counts[0], counts[1], self.market.n_draws()

    def resume(self, const int64_t[::1] wins, const int64_t[::1] clicks, uint64_t n_draws):
        if not len(wins) == len(clicks) == self.n_bids:
            raise ValueError("the sales do not fit the bids")
        self.market.resume(&wins[0], &clicks[0], n_draws)

    def spent(self):
        """Return the units that each advertiser has spent, and how many units make 1."""
        cdef Money units
        amounts = []
        for who in range(len(self.advertisers)):
            units = self.market.spent(who)
            high, low = <object><uint64_t>(units >> 64), <object><uint64_t>units
            amounts.append(high << 64 | low)
        return amounts, int("1" + "0" * self.market.decimals())

    def number_keywords(self, list keywords):
        """-1 stands for a keyword without bids."""
        return np.array([self.keyword_numbers.get(keyword, -1) for keyword in keywords], np.int32)

    def number_texts(self, list chunks):
        """The same for the offsets and bytes of strings, if the keywords are strings too."""
        cdef vector[Texts] views
        cdef int64_t n = 0
        if not self.lexicon:
            raise TypeError("the keywords are not strings")
        for offsets, text in chunks:
            views.push_back(view_texts(offsets, text))
            n += views.back().size
        found = np.empty(n, np.int32)
        cdef int32_t[::1] numbers = found
        cdef unique_ptr[PythonMonitor] monitor = make_unique[PythonMonitor]()
        with nogil:
            self.lexicon.get().find(views, &numbers[0], dereference(monitor))
        return found

    def serve(self, int32_t[::1] queries, bint draws_clicks):
        """Replace each query's keyword by its winner, and return the prices."""
        charged = np.empty(queries.shape[0])
        cdef double[::1] prices = charged
        cdef unique_ptr[PythonMonitor] monitor = make_unique[PythonMonitor]()
        with nogil:
            self.market.serve(
                &queries[0], queries.shape[0], draws_clicks, &prices[0], dereference(monitor)
            )
        return charged

    cdef inline select(self, keyword):
        try:
            number = self.keyword_numbers.get(keyword)
        except TypeError:
            raise TypeError(
                f"select takes one keyword, and serve takes many: got {keyword!r:.60}"
            ) from None
        if number is None:
            if type(keyword) is not self.book.keywords.label_type:
                self.book.keywords.refuse_retyped([keyword], "keyword")
            return None
        cdef int32_t winner = self.market.select(number)
        return None if winner < 0 else self.advertisers[winner]

    cdef inline double click(self, keyword, advertiser) except -1:
        if not self.learns:
            raise ValueError("clicks are reported only with learn_ctr=True")
        number, who = self.keyword_numbers.get(keyword), self.advertiser_numbers.get(advertiser)
        cdef double price = -1 if number is None or who is None else self.market.click(number, who)
        if price < 0:
            raise ValueError(
                f"no ad of {advertiser!r:.60} was shown for {keyword!r:.60} that is not yet clicked"
            )
        return price


cdef class AdWordsCore:
    cdef readonly Gate _gate
    cdef public Ledger _held

    def __cinit__(self):
        self._gate = Gate()

    cdef inline Ledger current(self):
        if self._held is None:
            self._require_fitted()
            raise RuntimeError("there are no bids")
        return self._held

    @property
    def _ledger(self):
        """But for its book, use it only within the gate."""
        return self.current()

    def select(self, keyword):
        """select($self, /, keyword)
--

Sell one query. Return the advertiser, or None if nobody bids or can pay."""
        self._gate.enter()
        try:
            return self.current().select(keyword)
        finally:
            self._gate.leave()

    def click(self, keyword, advertiser):
        """click($self, /, keyword, advertiser)
--

With learn_ctr, report a click on an ad that was shown, however long ago.

Return the charge: the bid, or what is left of the budget."""
        self._gate.enter()
        try:
            return self.current().click(keyword, advertiser)
        finally:
            self._gate.leave()
